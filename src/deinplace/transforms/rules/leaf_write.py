"""A write that sets up or updates a parameter goes under `torch.no_grad()`."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from deinplace.records.places import Span
from deinplace.records.reasons import Doubt, ReasonKind
from deinplace.records.rules import Rule
from deinplace.records.verdicts import DoubtKind
from deinplace.transforms.cst.wrap_in_with import WrapInWith
from deinplace.transforms.editing.edits import Change, Edit
from deinplace.transforms.editing.sites import Rewrite, Site, doubted


def propose(sites: Sequence[Site]) -> Iterator[Rewrite]:
    runs: list[list[Site]] = []
    for site in filter(_is_set_up, sites):
        block = site.subject.block_of(site.statement)
        previous = runs[-1][-1].statement if runs else None
        if previous in block and block.index(site.statement) - block.index(previous) <= 1:
            runs[-1].append(site)
        else:
            runs.append([site])
    for run in runs:
        code, (torch, imports) = run[0].code, run[0].subject.names.torch
        first, last = run[0].statement, run[-1].statement
        wrap = WrapInWith(f"{torch}.no_grad()", run[0].subject.indent_step(first))
        change = Change(Span(code.start(first), code.end(last)), wrap)
        cure = Edit(code.path, (change,), "safe", imports=imports, only_to_cure=True)
        yield Rewrite(tuple(run), (doubted(cure, *(doubt for site in run for doubt in _doubts(site))),))


def _doubts(site: Site) -> Iterator[Doubt]:
    """Yields the reasons why a write may belong in the graph. No constructor's does, or that of its helper."""
    function = getattr(site.subject.scope_of(site.node), "name", "")
    if function == "__init__" or (function and site.subject.habits.is_only_used_by_constructors(function)):
        return
    if site.facts.operand_tracked:
        kind = DoubtKind.UNTESTABLE if site.subject.habits.has_frozen_weights else DoubtKind.FORM
        yield Doubt(ReasonKind.VALUE_MAY_NEED_GRADIENT(), kind)
    if site.facts.off_leaf or site.subject.habits.has_computed_weights:
        yield Doubt(ReasonKind.MAY_BE_NO_LEAF())


def _runs_in(site: Site, function: str) -> bool:
    return getattr(site.subject.scope_of(site.node), "name", "") == function


def _is_set_up(site: Site) -> bool:
    facts, statement = site.facts, site.statement
    if (
        not (facts.on_leaf and facts.obstacles)
        or facts.is_flag
        or (facts.operand_tracked and _runs_in(site, "forward"))
    ):
        return False
    only_writes = site.stands_alone or statement is site.node or getattr(statement, "targets", None) == [site.node]
    has_long_string = any(
        isinstance(node, ast.Constant | ast.JoinedStr) and node.lineno != node.end_lineno
        for node in ast.walk(statement)
    )
    return only_writes and not has_long_string and not site.subject.shares_line(statement)


RULE = Rule(
    "leaf-write",
    "A write that sets up or updates a parameter goes under `torch.no_grad()`.",
    "Autograd refuses a write to a leaf that needs a gradient. Here the write is wanted, and a functional form "
    "would leave the parameter as it was.",
    before="""\
from torch import nn


class Gate(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(4, 4)
        self.linear.bias[:2] += 1.0

    def forward(self, x):
        return self.linear(x).sigmoid()
""",
    after="""\
import torch
from torch import nn


class Gate(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(4, 4)
        with torch.no_grad():
            self.linear.bias[:2] += 1.0

    def forward(self, x):
        return self.linear(x).sigmoid()
""",
    propose=propose,
)
