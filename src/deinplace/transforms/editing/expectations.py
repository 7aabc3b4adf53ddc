"""The path on which a write is expected to raise."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from functools import lru_cache

from deinplace.records.expectations import ExpectedError, Fork, Position
from deinplace.syntax.spelling import names_in
from deinplace.syntax.trees import statements
from deinplace.torchfacts.tables import SAVE_BY_KERNEL
from deinplace.transforms.editing.sites import Site


def expected_error(site: Site) -> ExpectedError:
    facts = site.facts
    saves = frozenset(save.location for save in facts.hazards)
    by_kernel = any(save.is_result and save.operation in SAVE_BY_KERNEL for save in facts.hazards)
    return ExpectedError(
        frozenset(facts.places),
        saves,
        bool(facts.forward_error),
        frozenset(_forks(site)),
        facts.beyond_runs or by_kernel,
    )


def _forks(site: Site) -> Iterator[Fork]:
    """Returns the conditions before a write that may give its variable another tensor."""
    names = {*names_in(getattr(site.node, "target", site.node))}
    forks = _forks_by_name(site.subject.scope_of(site.node))
    return (fork for name in names for end, fork in forks.get(name, ()) if end < site.statement.lineno)


@lru_cache(maxsize=4)
def _forks_by_name(scope: ast.AST) -> dict[str, list[tuple[int, Fork]]]:
    """Returns the conditions that assign each variable of a scope, each with its last line."""
    found: dict[str, list[tuple[int, Fork]]] = {}
    for node in statements(getattr(scope, "body", ())):
        match node:
            case ast.If(body=[ast.stmt() as first, *_]) | ast.Assign(value=ast.IfExp(body=first)):
                for name in names_in(node, ast.Store):
                    found.setdefault(name, []).append((node.end_lineno or 0, Fork(_start(node), _start(first))))
    return found


def _start(node: ast.stmt | ast.expr) -> Position:
    return node.lineno, node.col_offset
