"""Takes the dots out of a module's name, and has its parent accept the checkpoints that have them."""

from __future__ import annotations

import ast
import re

from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.helpers import defined
from deinplace.legacy.patterns.nodes import escaped, is_repeatable
from deinplace.legacy.rulings import Ruling
from deinplace.legacy.signs import last_name
from deinplace.syntax.trees import SCOPES
from deinplace.transforms.cst.template import Template, with_parts
from deinplace.transforms.editing.changes import after, before, replaced
from deinplace.transforms.editing.edits import Change

_HELPER = '''\
def _accept_dotted_keys(module, state, prefix, *_):
    """Loads the checkpoints whose module names have dots, where this module's have underscores."""
    own = module.state_dict(prefix=prefix)
    keys = {key.replace(".", "_"): key for key in own}
    for old in [key for key in state if key not in own and key.replace(".", "_") in keys]:
        state[keys[old.replace(".", "_")]] = state.pop(old)
'''
_HOOK = "._register_load_state_dict_pre_hook(_accept_dotted_keys, with_module=True)"
_FIELD_OR_DOT = re.compile(r"\{[^{}]*\}|%[-+ #\d.]*\w|\.")
_NAMING = ("add_module", "register_buffer", "register_parameter")
_SAYS = "has a dot, which a module's name may not"


def labels(file: OldFile) -> dict[ast.expr, ast.Call]:
    """Returns each expression that names a child module, with the call that it is given to."""
    found = {call.args[0]: call for call, _, _ in file.methods(*_NAMING) if len(call.args) == 2}
    for call in file.each(ast.Call):
        if last_name(call.func) in ("Sequential", "__init__") and len(call.args) == 1:
            match call.args[0]:
                case ast.Call(func=maker, args=[ast.List(elts=pairs)]) if last_name(maker) == "OrderedDict":
                    found |= {pair.elts[0]: call for pair in pairs if isinstance(pair, ast.Tuple) and pair.elts}
    return found


def dotted_texts(label: ast.expr) -> list[ast.Constant]:
    constants = (node for node in ast.walk(label) if isinstance(node, ast.Constant) and isinstance(node.value, str))
    return [node for node in constants if "." in _FIELD_OR_DOT.findall(str(node.value))]


def undotted(file: OldFile, label: ast.expr, call: ast.Call) -> Ruling:
    """Returns the edit of a name that has dots, or the reason why it is left."""
    hook = _hook(file, call)
    if not hook or _is_used_elsewhere(file, label):
        cure = "rename it without the dot, here, where it is looked up, and in the keys of saved checkpoints"
        return file.report(label, _SAYS, cure, raises=True)
    text = label.left if isinstance(label, ast.BinOp) and isinstance(label.op, ast.Mod) else label
    if isinstance(label, ast.Call) and isinstance(label.func, ast.Attribute) and label.func.attr == "format":
        text = label.func.value
    if dotted_texts(label) == [text]:
        spelt = _FIELD_OR_DOT.sub(lambda found: "_" if found[0] == "." else found[0], file.text(text))
        change = replaced(file.code, text, with_parts(escaped(spelt)))
    else:
        change = Change(file.code.span(label), Template(with_parts('{self}.replace(".", "_")')))
    return file.change(label, _SAYS, change, hook, *defined(file, _HELPER), raises=True)


def _is_used_elsewhere(file: OldFile, label: ast.expr) -> bool:
    """Whether some other string holds the name, with its dots or with underscores."""
    pieces = [str(label.value)] if isinstance(label, ast.Constant) else [str(e.value) for e in dotted_texts(label)]
    pieces = [piece for piece in pieces if len(piece) > 1]
    for code in filter(None, map(file.family.code, file.family.component(file.code.path))):
        if not any(spelling in code.text for piece in pieces for spelling in (piece, piece.replace(".", "_"))):
            continue
        other = OldFile(code, file.family, file.facts)
        names = {part for each in labels(other) for part in dotted_texts(each)}
        for node in other.each(ast.Constant):
            if not isinstance(node.value, str) or node in names or isinstance(other.parents[node], ast.Expr):
                continue
            if any(piece in node.value or piece.replace(".", "_") == node.value for piece in pieces):
                return True
    return False


def _hook(file: OldFile, call: ast.Call) -> Change | None:
    """Returns the change that registers the hook on the parent. All of one parent's names give the same."""
    statement = file.statement_of(call)
    if last_name(call.func) == "__init__":
        return after(file.code, statement, ["self" + _HOOK])
    if last_name(call.func) == "Sequential":
        is_named = isinstance(statement, ast.Assign) and statement.value is call and is_repeatable(statement.targets[0])
        target = statement.targets[0] if isinstance(statement, ast.Assign) and is_named else None
        return after(file.code, statement, [file.text(target) + _HOOK]) if target else None
    assert isinstance(call.func, ast.Attribute)
    if not is_repeatable(parent := call.func.value):
        return None
    name = ast.unparse(parent)
    for outer in file.ancestors(statement):  # out of the loops and branches that do not make the parent
        if isinstance(outer, (*SCOPES, ast.Module)) or not isinstance(outer, ast.stmt) or _rebinds(outer, parent):
            break
        if not file.text(outer).startswith("elif") and isinstance(outer, ast.For | ast.While):
            statement = outer
    block = file.block_of(statement)
    for earlier in reversed(block[: block.index(statement)]):
        if _rebinds(earlier, parent):
            break
        if _names_with_dots(earlier, name):
            statement = earlier
    return before(file.code, statement, [name + _HOOK])


def _rebinds(statement: ast.stmt, parent: ast.expr) -> bool:
    parts = {ast.unparse(node) for node in ast.walk(parent) if isinstance(node, ast.Name | ast.Attribute)}
    stores = (node for node in ast.walk(statement) if isinstance(getattr(node, "ctx", None), ast.Store))
    return any(ast.unparse(node) in parts or ast.unparse(node) == ast.unparse(parent) for node in stores)


def _names_with_dots(statement: ast.stmt, parent: str) -> bool:
    calls = (node for node in ast.walk(statement) if isinstance(node, ast.Call) and node.args)
    return any(ast.unparse(call.func) == f"{parent}.add_module" and dotted_texts(call.args[0]) for call in calls)
