"""`torch.add(a, b, out=c)` becomes `c = torch.add(a, b)`."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from deinplace.analysis.facts import Kind
from deinplace.records.reasons import Doubt, ReasonKind
from deinplace.records.rules import Rule
from deinplace.records.verdicts import DoubtKind
from deinplace.torchfacts import operators
from deinplace.torchfacts.promotion import EXACT
from deinplace.transforms.cst.arguments import Arguments
from deinplace.transforms.cst.template import VALUE
from deinplace.transforms.editing.changes import assigned, removed, replaced
from deinplace.transforms.editing.edits import Change, Edit
from deinplace.transforms.editing.sites import Rewrite, Site, doubted, edit
from deinplace.transforms.patterns import casts
from deinplace.transforms.patterns.allocations import allocation
from deinplace.transforms.patterns.sizes import ScopeBindings


def propose(sites: Sequence[Site]) -> Iterator[Rewrite]:
    for site in sites:
        if isinstance(site.node, ast.Call):
            for keyword in site.node.keywords:
                if keyword.arg == "out":
                    candidates = tuple(_candidates(site, site.node, keyword.value))
                    reason = None if candidates else ReasonKind.NO_REFERENCE()
                    yield Rewrite((site,), candidates, reason)


def _dead_allocation(site: Site, name: str) -> list[Change]:
    """Returns the statement that made the buffer, if only `out=` uses what it made."""
    subject = site.subject
    block = subject.block_of(site.statement)
    bindings = ScopeBindings.around(subject, site.node)
    loads = bindings.loads.get(name, [])
    for statement in reversed(block[: block.index(site.statement)]):
        if allocation(subject, statement, name):
            lines = range(statement.lineno, (site.statement.end_lineno or 0) + 1)
            is_dead = sum(use.lineno in lines for use in (*loads, *bindings.stores[name])) == 2
            is_private = name not in subject.names_in_scope(site.node).captured
            is_replaced = site.stands_alone or len(loads) == 1
            removable = is_dead and is_private and is_replaced and not subject.shares_line(statement)
            return [removed(subject, statement)] if removable else []
    return []


def _candidates(site: Site, call: ast.Call, out: ast.expr) -> Iterator[Edit]:
    subject, code = site.subject, site.code
    operator = operators.function(subject.names.dotted(call.func) or "")
    if (
        operator is None
        or not call.args
        or not subject.is_pure(out)
        or not isinstance(out, ast.Name | ast.Attribute | ast.Subscript)
        or subject.value(out).may_be(Kind.PLAIN)  # `out=None` asks for a new tensor
    ):
        return
    target = subject.text(out)
    named = (each.value for each in call.keywords if each.value is not out and subject.value(each.value).tensor_like)
    operands = subject.value(*(each for given in call.args for each in getattr(given, "elts", [given])), *named)
    is_factory = not operands.may_be(Kind.OBJECT) or (not operands.maybe_tensor and not operator.differentiable)
    absent = [name for name in ("dtype", "device") if all(keyword.arg != name for keyword in call.keywords)]
    keywords = tuple(f"{name}={target}.{name}" for name in absent) if is_factory else ()
    keeps_dtype = operator.dtype not in ("bool", "long", "other") and operator.name not in casts.MAKE_REAL
    same_dtype = keeps_dtype and casts.have_one_dtype(subject, out, operands)
    same_dtype &= not casts.may_move(subject, out, operands)
    behind = ScopeBindings.around(subject, call).parameters_behind
    same_dtype &= not operands.may_hold_integers or behind(out) == {name for each in call.args for name in behind(each)}
    is_own_operand = [subject.text(given) for given in call.args] == [target]
    same_dtype |= is_own_operand and keeps_dtype and operator.elementwise and operator.dtype == "same"
    if operator.name in (*casts.WIDENING, "mean") and "dtype" in absent:
        is_needed = not same_dtype or operands.may_hold_integers or operands.dtype in EXACT
        keywords, same_dtype = (f"dtype={target}.dtype",) * is_needed, True
    without_out = Change(code.span(call), Arguments(add=keywords, drop=("out",)))
    template = VALUE if is_factory or same_dtype else f"{VALUE}.to({target}.dtype)"
    if site.rewritable and not isinstance(out, ast.Subscript) and not (site.stands_alone and site.facts.unbound):
        assignment = [assigned(code, site.statement, target)] if site.stands_alone else []
        unused = _dead_allocation(site, target) if template == VALUE and not keywords else []
        changes = [*unused, *assignment, replaced(code, call, template), without_out]
        layout = casts.layout_doubt([site]) or (None if is_factory or is_own_operand else casts.view_doubt(site))
        yield edit([site], changes, layout, is_heavy=template != VALUE)
    if site.facts.forward_error == ReasonKind.OUT_ARGUMENT():
        store = replaced(code, call, f"{target}.copy_({VALUE})")
        cure = Edit(code.path, (store, without_out), "safe", only_to_cure=True)
        yield doubted(cure, Doubt(ReasonKind.OUT_MAY_RESIZE(), DoubtKind.FORM))


RULE = Rule(
    "out-argument",
    "`torch.mul(a, b, out=c)` becomes `c = torch.mul(a, b)`.",
    "`out=` refills a tensor that backward may have saved, and raises if an operand needs a gradient.",
    before="""\
import torch


def swish(x):
    result = torch.empty_like(x)
    torch.mul(x, x.sigmoid(), out=result)
    return result
""",
    after="""\
import torch


def swish(x):
    result = torch.mul(x, x.sigmoid())
    return result
""",
    propose=propose,
)
