"""Turns the rulings about a file into proposals whose edits fit together."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from deinplace.legacy.family import OLD_ERAS
from deinplace.legacy.notes import open_notes
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.rulings import Ruling
from deinplace.legacy.signs import marker
from deinplace.records.places import Span
from deinplace.records.reasons import ReasonKind
from deinplace.records.rules import Rule
from deinplace.syntax.code import Code
from deinplace.transforms.cst.base import Transformer, UnprintableError
from deinplace.transforms.cst.in_turn import InTurn
from deinplace.transforms.cst.insert import InsertBefore
from deinplace.transforms.cst.template import Template
from deinplace.transforms.editing.changes import with_brackets
from deinplace.transforms.editing.edits import Change, Edit, Proposal
from deinplace.transforms.editing.rendering import edited

# What these rules write cannot be misread by a later run, so they leave no marker.
_PYTHON_RULES = "legacy-python"


class Listed(NamedTuple):
    rule: str
    ruling: Ruling


def proposals(file: OldFile, rules: Iterable[Rule[OldFile, Ruling]]) -> list[Proposal]:
    """Runs the rules in order, and returns their proposals and those of the file's to-do list, by position."""
    entries = [Listed(rule.name, ruling) for rule in rules for ruling in rule.propose(file)]
    ruled = {(rule, ruling.node) for rule, ruling in entries}
    for entry in open_notes(file.code):
        if (entry.rule, entry.node) not in ruled:
            entries.append(Listed(entry.rule, file.report(entry.node, entry.says, entry.reason, raises=entry.raises)))
    return sorted(dict.fromkeys(fitted(file, entries)), key=lambda proposal: (proposal.line, proposal.column))


def fitted(file: OldFile, rulings: list[Listed]) -> list[Proposal]:
    """Returns a proposal for each ruling."""
    entries = _fitting(file, [], rulings)
    return [
        Proposal(
            rule,
            file.code.path,
            ruling.node.lineno,
            file.code.column(ruling.node),
            ReasonKind.STATED(ruling.message),
            likely_error=ruling.raises,
            candidates=(edit,) if edit else (),
            static="safe" if edit else "unknown",
            reasons=(ReasonKind.STATED(ruling.reason),) if ruling.reason else (),
        )
        for (rule, ruling), edit in zip(entries, _edits(file, entries), strict=True)
    ]


def _fitting(file: OldFile, accepted: list[Listed], entries: list[Listed]) -> list[Listed]:
    """Returns `accepted` and `entries`, where an edit that does not fit those before it has become a report."""
    if _fit_together(file, accepted + entries):
        return accepted + entries
    if half := len(entries) // 2:
        return _fitting(file, _fitting(file, accepted, entries[:half]), entries[half:])
    rule, ruling = entries[0]
    left = replace(ruling, reason="the edit does not fit here: make it by hand", recasting=None, changes=())
    return [*accepted, Listed(rule, left)]


def _fit_together(file: OldFile, entries: Sequence[Listed]) -> bool:
    try:
        if edits := [edit for edit in _edits(file, entries) if edit]:
            ast.parse(edited(file.code, edits))
    except (SyntaxError, UnprintableError, RecursionError):  # such as quotes inside an f-string
        return False
    return True


def _edits(file: OldFile, entries: Sequence[Listed]) -> list[Edit | None]:
    """Returns each entry's edit. Those of one expression share one change, so that their order does not matter."""
    steps: dict[ast.expr, list[Transformer]] = defaultdict(list)
    for node, step in dict.fromkeys(ruling.recasting for _, ruling in entries if ruling.recasting):
        steps[node].append(step)
    for each in steps.values():  # a step that takes the expression apart goes before those that only wrap it
        each.sort(key=lambda step: isinstance(step, Template) and step.wraps)
    shared = {node: Change(with_brackets(file, node), InTurn(tuple(each))) for node, each in steps.items()}
    edits: list[Edit | None] = []
    for rule, ruling in entries:
        changes = [shared[ruling.recasting.node]] if ruling.recasting else [*ruling.changes]
        if changes and file.era in OLD_ERAS and not rule.startswith(_PYTHON_RULES):
            changes.append(marking(file.code, file.era))
        edits.append(Edit(file.code.path, tuple(changes), "safe", imports=ruling.imports) if changes else None)
    return edits


def marking(code: Code, era: str) -> Change:
    """Returns the change that marks a file as migrated."""
    body = code.tree.body
    start = code.above(body[min(ast.get_docstring(code.tree, clean=False) is not None, len(body) - 1)])
    return Change(Span(start, start), InsertBefore((marker(era),)))
