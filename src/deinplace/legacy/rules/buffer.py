"""Lets a buffer take the place of the attribute of its name."""

from __future__ import annotations

import ast

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.nodes import escaped
from deinplace.legacy.rulings import Rulings
from deinplace.legacy.signs import last_name


def _propose(file: OldFile) -> Rulings:
    for call, owner, _ in file.methods("register_buffer"):
        match call.args:
            case [ast.Constant(value=str(name)) as label, tensor]:
                attribute = f"{ast.unparse(owner)}.{name}"
            case _:
                continue
        if not (assignment := _assignment_before(file, call, attribute)):
            continue
        says, source = "is an attribute already, which a buffer may not be", ast.unparse(assignment.value)
        given = ast.unparse(tensor).removesuffix(".data")
        shares_memory = given == attribute or (isinstance(tensor, ast.Name) and _wraps(assignment.value, given))
        if shares_memory and "Parameter(" not in source:
            template = f"vars({file.text(owner)}).pop({file.text(label)})"
            yield file.rewrite(tensor, escaped(template), says, raises=True)
        else:
            reason = "the attribute was computed with, and the buffer was saved; give one of them another name"
            yield file.report(label, says, reason, raises=True)


def _wraps(value: ast.expr, name: str) -> bool:
    if isinstance(value, ast.Call) and last_name(value.func) == "Variable" and value.args:
        value = value.args[0]
    return ast.unparse(value) == name


def _assignment_before(file: OldFile, call: ast.Call, attribute: str) -> ast.Assign | None:
    """Returns the statement of the call's block that set the attribute, if nothing has removed that since."""
    statement = file.statement_of(call)
    block = file.block_of(statement)
    owner = next((outer for outer in file.ancestors(call) if isinstance(outer, ast.ClassDef)), file.code.tree)
    calls = (node for node in ast.walk(owner) if isinstance(node, ast.Call) and node.args and node is not call)
    is_buffer = any(ast.dump(other.args[0]) == ast.dump(call.args[0]) for other in calls)  # or was taken out already
    if is_buffer:
        return None
    for earlier in reversed(block[: block.index(statement)]):
        if isinstance(earlier, ast.Assign) and attribute in map(ast.unparse, earlier.targets):
            return earlier
        if isinstance(earlier, ast.Delete) or "delattr(" in file.text(earlier):
            break
    return None


RULE = legacy_rule(
    "legacy-buffer",
    _propose,
    "A buffer replaces the attribute that shares its name and memory",
    "A buffer could not be a Variable, so one name was often both. Since PyTorch 0.4 registering it raises.",
    'net = nn.Module()\nnet.mean = torch.zeros(2)\nnet.register_buffer("mean", net.mean.data)',
    *("net.mean.data", 'vars(net).pop("mean")'),
)
