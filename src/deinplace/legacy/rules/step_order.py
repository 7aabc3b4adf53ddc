"""Moves a scheduler's `step()` after the epoch's training, and lists an optimizer's between two backward passes."""

from __future__ import annotations

import ast

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.nodes import argument, is_repeatable, own_nodes
from deinplace.legacy.rulings import Ruling, Rulings
from deinplace.legacy.signs import last_name
from deinplace.syntax.layout import FUNCTIONS, LOOPS
from deinplace.transforms.cst.replace import Replace
from deinplace.transforms.editing.changes import after, removed
from deinplace.transforms.editing.edits import Change

_Loop = ast.For | ast.While | ast.FunctionDef | ast.AsyncFunctionDef | ast.Module


def _propose(file: OldFile) -> Rulings:
    for call, receiver, _ in file.methods("step"):
        loop: _Loop = next(
            (outer for outer in file.ancestors(call) if isinstance(outer, (ast.For, ast.While, *FUNCTIONS))),
            file.code.tree,
        )
        others = [node for node in own_nodes(loop.body) if isinstance(node, ast.Call) and node is not call]
        trains = [c for c in others if c in file.facts.learning or ("train" in last_name(c.func) and c.args)]
        if "lr_scheduler" in str(file.facts[receiver].ref) or "sched" in last_name(receiver).lower():
            if not call.args and trains and all(other.lineno > call.lineno for other in trains):
                yield _moved(file, call, receiver, loop)
            continue
        backwards = [other for other in others if last_name(other.func) == "backward"]
        kept = any(other.lineno < call.lineno and _keeps_graph(other) for other in backwards)
        if kept and any(other.lineno > call.lineno for other in backwards):
            reason = (
                "the second backward silently used the updated weights, and today raises; step after both, or run "
                "forward again"
            )
            yield file.report(call, "comes between two backward passes through one graph", reason, raises=True)


def _moved(file: OldFile, call: ast.Call, scheduler: ast.expr, loop: _Loop) -> Ruling:
    """Returns the edit that steps at the end of the loop or the function, under the same condition."""
    says, statement = "comes before the epoch's training", file.statement_of(call)
    outer = file.parents[statement]
    branch = outer if isinstance(outer, ast.If) and outer in loop.body and statement in outer.body else None
    body = loop.body[:-1] if isinstance(loop, FUNCTIONS) and isinstance(loop.body[-1], ast.Return) else loop.body
    read = [scheduler, *([branch.test] if branch else [])]
    if (
        (branch or statement) not in body[:-1]
        or file.era == "undated"
        or not isinstance(statement, ast.Expr)
        or file.shares_line(body[-1])
        or not (_is_torchs(file, scheduler) and all(map(is_repeatable, read)))
        or not _always_ends_alike(file, loop, body, read)
    ):
        reason = (
            "its first call set the first epoch's rate, and today sets the second's; move it after the epoch's training"
        )
        return file.report(call, says, reason)
    step = file.text(statement)
    lines = [f"if {ast.unparse(branch.test)}:", file.indent_step(branch) + step] if branch else [step]
    if branch and branch.body == [statement] and branch.orelse:
        removal = Change(file.code.span(statement), Replace(("pass",)))
    else:
        removal = removed(file, branch if branch and branch.body == [statement] else statement)
    return file.change(call, says, removal, after(file.code, body[-1], lines))


def _is_torchs(file: OldFile, scheduler: ast.expr) -> bool:
    """Whether it is one of torch's schedulers that count epochs, and its count is not saved."""
    value = file.facts[scheduler]
    is_known = "lr_scheduler" in str(value.ref) and value.kind == "external"
    has_own = any(scope.name == "step" for scope in file.facts.scopes.values())
    is_saved = f"{last_name(scheduler)}.state_dict" in file.code.text
    return (is_known or (value.kind == "unknown" and not has_own)) and not is_saved


def _always_ends_alike(file: OldFile, loop: _Loop, body: list[ast.stmt], read: list[ast.expr]) -> bool:
    """Whether each round that another follows reaches the end, with some expressions meaning what they did."""
    parts = {
        ast.unparse(node) for each in read for node in ast.walk(each) if isinstance(node, ast.Name | ast.Attribute)
    }
    is_outermost = not any(isinstance(outer, LOOPS) for outer in file.ancestors(loop))
    for node in own_nodes(body):
        if isinstance(node, ast.Break | ast.Continue):
            is_own = next(outer for outer in file.ancestors(node) if isinstance(outer, LOOPS)) is loop
            if is_own and not (isinstance(node, ast.Break) and is_outermost):
                return False
        elif isinstance(node, ast.Return | ast.Yield) or (
            isinstance(getattr(node, "ctx", None), ast.Store) and ast.unparse(node) in parts
        ):
            return False
    return not isinstance(loop, ast.Module)


def _keeps_graph(backward: ast.Call) -> bool:
    flag = argument(backward, 1, "retain_graph") or argument(backward, None, "retain_variables")
    return flag is not None and not (isinstance(flag, ast.Constant) and not flag.value)


RULE = legacy_rule(
    "legacy-step-order",
    _propose,
    "A scheduler's `step()` moves after the epoch's training",
    "Since PyTorch 1.1 a scheduler that steps first skips its first rate. Since 1.5 an optimizer's step between "
    "two backward passes through one graph raises, and is listed.",
    "def fit(train, scheduler):\n    for epoch in range(3):\n        scheduler.step()\n        train(epoch)",
    *("scheduler.step()\n        train(epoch)", "train(epoch)\n        scheduler.step()"),
)
