"""`inplace=True` becomes `inplace=False`."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace

from deinplace.analysis.facts import Kind
from deinplace.records.reasons import ReasonKind
from deinplace.records.rules import Rule
from deinplace.syntax.spelling import names_in
from deinplace.torchfacts import operators
from deinplace.transforms.editing.changes import assigned, replaced
from deinplace.transforms.editing.sites import Rewrite, Site, edit
from deinplace.transforms.patterns.casts import layout_doubt


def propose(sites: Sequence[Site]) -> Iterator[Rewrite]:
    for site in sites:
        if site.facts.is_flag:
            yield _rewrite(site)


def _rewrite(site: Site) -> Rewrite:
    subject, code = site.subject, site.code
    if not site.rewritable or not subject.is_pure(site.node):
        return Rewrite((site,), reason=ReasonKind.IMPURE_FLAG())
    if site.facts.rebinds and not (isinstance(site.node, ast.Constant) and _torch_callee(site)):
        return Rewrite((site,), reason=ReasonKind.RESULT_IS_DROPPED())
    changes = [replaced(code, site.node, "False")]
    for statement in sorted(site.facts.rebinds, key=code.start):
        assert isinstance(statement.value, ast.Call)
        changes.append(assigned(code, statement, subject.text(statement.value.args[0])))
    # Replacing a computed flag takes an option away from the code's users.
    is_constant = (
        isinstance(site.node, ast.Constant) or subject.value(site.node).plain_kinds == Kind.TRUE | Kind.SETTING
    )
    is_constant &= "self" not in names_in(site.node)
    callee = _torch_callee(site)
    # Of the layers with a flag, RReLU alone lays a new result out row by row.
    may_be_rrelu = callee.lower().endswith("rrelu") if callee else subject.habits.has_rrelu
    layout = layout_doubt([site]) if may_be_rrelu else None
    off = edit([site], changes, layout, only_to_cure=not is_constant, layer_flag=not operators.function(callee))
    setting = "" if isinstance(site.node, ast.Constant) else subject.text(site.node)
    return Rewrite((site,), (replace(off, idle_setting=setting),))


def _torch_callee(site: Site) -> str:
    """Returns what the flag is passed to, if that is one of torch's functions or layers."""
    call = next((node for node in site.subject.ancestors(site.node) if isinstance(node, ast.Call)), None)
    dotted = (call and site.subject.names.dotted(call.func)) or ""
    return dotted if operators.function(dotted) or operators.layer(dotted) else ""


RULE = Rule(
    "inplace-flag",
    "`inplace=True` on a layer or function becomes `inplace=False`.",
    "The flag makes the layer overwrite its input. It is followed through factories, defaults, `partial` and "
    "`**kwargs` to every call of the layer, and stays on if anything reads that input afterwards.",
    before="""\
from torch import nn


def head(width=4):
    return nn.Sequential(nn.Linear(width, width), nn.Sigmoid(), nn.Dropout(0.1, inplace=True))
""",
    after="""\
from torch import nn


def head(width=4):
    return nn.Sequential(nn.Linear(width, width), nn.Sigmoid(), nn.Dropout(0.1, inplace=False))
""",
    propose=propose,
)
