"""The cure for a saved tensor that no `.clone()` can stand in for."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from deinplace.analysis.facts import Save
from deinplace.syntax.spelling import last_name
from deinplace.syntax.trees import statements_at, walk
from deinplace.torchfacts.tables import SAVE_BY_KERNEL, UNSEEN_ACTIVATION
from deinplace.transforms.cst.wrap_in_with import WrapInWith
from deinplace.transforms.editing.edits import Change, Edit
from deinplace.transforms.editing.sites import Site, Subject

_SIMPLE = (ast.Assign, ast.AnnAssign, ast.AugAssign, ast.Expr, ast.Return)
_MOST_BLOCKS = 2
_REFUSE_HOOKS = ("script", "script_method", "ScriptModule", "func", "jacrev", "vjp", "hessian", "compile")


def copying_blocks(sites: Sequence[Site]) -> Iterator[Edit]:
    """Yields an edit that has autograd copy whatever the saving statements save.

    Forward is left as it is, so it needs no proof of who sees the write. It costs the most memory of all cures,
    so a run has to show the error, unless the save lies inside a layer that such a run may well lack.
    """
    subject = sites[0].subject
    hazards = {save for site in sites for save in site.facts.hazards}
    found = {_statement(subject, save) for save in hazards}
    saving = sorted((each for each in found if each and _can_wrap(subject, each)), key=subject.code.start)
    if not 0 < len(saving) == len(found) <= _MOST_BLOCKS or _may_rely_on_originals(subject):
        return
    if subject.habits.transforms_any_model or any(
        subject.habits.is_used_beside(subject.top_level_name(each), _REFUSE_HOOKS) for each in saving
    ):
        return
    torch, imports = subject.names.torch
    changes = (Change(subject.code.span(each), copying(torch, subject.indent_step(each))) for each in saving)
    is_plain = not any(save.is_result and save.operation in {UNSEEN_ACTIVATION, *SAVE_BY_KERNEL} for save in hazards)
    yield Edit(subject.code.path, tuple(changes), "safe", imports=imports, only_to_cure=True, needs_seen_error=is_plain)


def copying(torch: str, step: str) -> WrapInWith:
    """Returns the transformer that puts statements under the hooks, with a comment that says why."""
    hooks = f"{torch}.autograd.graph.saved_tensors_hooks({torch}.clone, lambda copy: copy)"
    return WrapInWith(hooks, step, "# Backward needs values that are later overwritten, so it keeps copies.")


def _statement(subject: Subject, save: Save) -> ast.stmt | None:
    """Returns the statement of the file that makes a save, or calls what does."""
    if save.location.path != subject.code.path:
        return subject.whole.statement_of(save.copyable) if save.copyable else None
    if save.location.line == 1:  # where a caller from outside the project is taken to stand
        return None
    nodes = statements_at(subject.code.tree.body, save.location.line)
    simple = (node for node in nodes if isinstance(node, _SIMPLE))
    return next(simple, None)


def _can_wrap(subject: Subject, statement: ast.stmt) -> bool:
    """Whether a `with` may stand around it. A generator would leave the hooks on for its caller."""
    for node in walk(statement):
        is_long_string = isinstance(node, ast.Constant | ast.JoinedStr) and node.lineno != node.end_lineno
        if is_long_string or isinstance(node, ast.Yield | ast.YieldFrom | ast.Await | ast.Lambda):
            return False
    managers = (item for outer in subject.whole.ancestors(statement) for item in getattr(outer, "items", ()))
    has_hooks = any(last_name(item.context_expr) == "saved_tensors_hooks" for item in managers)
    is_own = statement in subject.parents and isinstance(statement, _SIMPLE)
    return is_own and not (has_hooks or subject.shares_line(statement))


def _may_rely_on_originals(subject: Subject) -> bool:
    """Whether backward may be meant to see a write that autograd does not notice. RReLU makes one to its noise."""
    taken = (use.node for word in ("data", "numpy") for use in subject.module.uses(word))
    hides = any(isinstance(node, ast.Attribute) and not subject.names.dotted(node) for node in taken)
    return hides or subject.habits.has_writing_backward or subject.habits.has_rrelu
