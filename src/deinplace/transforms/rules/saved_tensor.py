"""Edits for a write that raises and has to stay."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from deinplace.analysis.facts import Kind
from deinplace.records.reasons import Doubt, ReasonKind
from deinplace.records.rules import Rule
from deinplace.records.verdicts import DoubtKind
from deinplace.transforms.cst.template import VALUE, Template
from deinplace.transforms.cst.value_first import ValueFirst
from deinplace.transforms.editing.changes import before
from deinplace.transforms.editing.edits import Change, Edit
from deinplace.transforms.editing.sites import Rewrite, Site, Subject, doubted, edit
from deinplace.transforms.patterns import indexing
from deinplace.transforms.patterns.copying_blocks import copying_blocks
from deinplace.transforms.patterns.leaves import copies_of_leaves
from deinplace.transforms.patterns.underscored import is_call, receiver_of

_CLONE = Template(f"{VALUE}.clone()")


def propose(sites: Sequence[Site]) -> Iterator[Rewrite]:
    return (Rewrite((site,), reason=ReasonKind.PART_OF_LAYER()) for site in sites)


def cures(sites: Sequence[Site]) -> Iterator[Edit]:
    if not any(site.facts.may_raise for site in sites):
        return
    yield from _copy_first(sites)
    yield from copies_of_leaves(sites)
    if not any(site.facts.forward_error and not site.facts.hazards for site in sites):
        yield from _copy_saved(sites)
    if not any(site.facts.forward_error or site.facts.broke_a_run for site in sites):  # a repair can copy less
        yield from copying_blocks(sites)


def _copy_saved(sites: Sequence[Site]) -> Iterator[Edit]:
    subject = sites[0].subject
    if any(map(_may_read_own_entries, sites)):
        return
    saves = {
        (save.copyable, save.is_result)
        for site in sites
        for save in site.facts.hazards | site.facts.suspects
        if save.copyable
    }
    values = {node: subject.value(node) for node, role in saves if _may_copy(subject, node, is_result=role)}
    tensors = {node: value for node, value in values.items() if value.is_only(Kind.BUFFER)}
    if tensors:
        changes = tuple(Change(span, _CLONE) for span in sorted(map(subject.code.span, tensors)))
        doubts = [doubt for node in tensors if (doubt := subject.facts.copy_doubts.get(node))]
        if any(is_result and node in tensors and tensors[node].may_be_an_input for node, is_result in saves):
            doubts.append(Doubt(ReasonKind.COPY_MAY_SHARE()))
        if not all(value.tensor_like for value in tensors.values()):
            doubts.append(Doubt(ReasonKind.COPY_MAY_BE_NO_TENSOR(), DoubtKind.FORM))
        yield doubted(Edit(subject.code.path, changes, "safe", only_to_cure=True), *doubts)


def _may_read_own_entries(site: Site) -> bool:
    """Whether a write may read entries that it has just written, which a copy of its operand would change."""
    return site.facts.source_overlaps and not _is_with_itself(site)


def _is_with_itself(site: Site) -> bool:
    node = site.node
    if isinstance(node, ast.AugAssign):
        return ast.unparse(node.target) == ast.unparse(node.value)
    target = indexing.written_part(site)
    return target is not None and not indexing.overlaps_itself(site, target, indexing.assigned_value(site))


def _may_copy(subject: Subject, node: ast.expr, *, is_result: bool) -> bool:
    if isinstance(getattr(node, "ctx", None), ast.Store):
        return False
    statement = (subject if node in subject.parents else subject.whole).statement_of(node)
    last = node.end_lineno if hasattr(statement, "body") else statement.end_lineno
    lines = range(statement.lineno, (last or 0) + 1)
    writes = subject.sites_by_statement.get(statement, ())
    if getattr(statement, "value", None) is node and not is_result and any(map(_may_read_own_entries, writes)):
        return False
    return (node, is_result) not in subject.facts.uncopyable and subject.facts.written_midway.isdisjoint(lines)


def _copy_first(sites: Sequence[Site]) -> Iterator[Edit]:
    """Yields an edit that puts `x = x.clone()` before each write that may raise, after any value that saves `x`."""
    changes: list[Change] = []
    earlier = _sharing_a_copy(sites[0]) if len(sites) == 1 else []
    for site in earlier[:1] or [site for site in sites if site.facts.may_raise] or sites:
        subject, statement, tensor = site.subject, site.statement, _tensor(site)
        if not isinstance(tensor, ast.Name | ast.Attribute | ast.Subscript) or not subject.is_pure(tensor):
            return
        if (
            not site.rewritable
            or site.facts.unbound
            or site.facts.source_overlaps
            or subject.value(tensor).may_be(Kind.PLAIN)
        ):
            return
        name = subject.text(tensor)
        copy = f"{name} = {name}.clone()"
        lines = range(statement.lineno, (statement.end_lineno or 0) + 1)
        saves_itself = any(save.location.line in lines and not save.is_result for save in site.facts.hazards)
        if saves_itself and isinstance(statement, ast.Assign | ast.AugAssign):
            value_first = ValueFirst(subject.new_name(statement, "value", "update"), copy)
            changes.append(Change(site.code.span(statement), value_first))
        elif _follows(subject, statement, copy):
            return  # an earlier run made this copy, and it did not help
        else:
            changes.append(before(subject.code, statement, [copy]))
    if len({site.statement for site in sites}) == len(sites):
        yield edit([*earlier, *sites], changes, only_to_cure=True)


def _sharing_a_copy(site: Site) -> list[Site]:
    """Returns the writes right before one, in order, whose copy of the same tensor cures this one too."""
    subject, tensor = site.subject, _tensor(site)
    block, found = subject.block_of(site.statement), []
    if not (tensor and site.rewritable and site.facts.hazards) or site.facts.unbound or site.facts.source_overlaps:
        return []
    for statement in reversed(block[: block.index(site.statement)]):
        other = next(reversed(subject.sites_by_statement.get(statement, ())), None)
        theirs = other and _tensor(other)
        if not (
            other and theirs and ast.dump(theirs) == ast.dump(tensor) and other.facts.hazards == site.facts.hazards
        ):
            break
        if not other.rewritable or other.facts.unbound or other.facts.source_overlaps:
            break
        found.append(other)
    return found[::-1]


def _follows(subject: Subject, statement: ast.stmt, text: str) -> bool:
    block = subject.block_of(statement)
    return statement is not block[0] and subject.text(block[block.index(statement) - 1]) == text


def _tensor(site: Site) -> ast.expr | None:
    """Returns the reference that a statement writes through."""
    if target := indexing.written_part(site):
        return indexing.parse(site.subject, target).base
    if isinstance(site.node, ast.AugAssign):
        return site.node.target
    return receiver_of(site) if is_call(site) and site.stands_alone else None


RULE = Rule(
    "saved-tensor",
    "Where a write has to stay, backward gets a copy of what it saved.",
    "Some writes are the point of the code: a memory bank, a power iteration, an `Embedding` with `max_norm`. "
    "A `.clone()` where the tensor is used lets the write stay. Every other rule falls back on this cure.",
    before="""\
from torch import nn


class Scorer(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(5, 3, max_norm=1.0)
        self.mix = nn.Linear(3, 3)

    def forward(self, ids):
        table = self.mix(self.words.weight)
        return self.words(ids) @ table.t()
""",
    after="""\
from torch import nn


class Scorer(nn.Module):
    def __init__(self):
        super().__init__()
        self.words = nn.Embedding(5, 3, max_norm=1.0)
        self.mix = nn.Linear(3, 3)

    def forward(self, ids):
        table = self.mix(self.words.weight.clone())
        return self.words(ids) @ table.t()
""",
    propose=propose,
)
