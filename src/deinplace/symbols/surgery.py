"""Code of the project that changes any model which it is handed: it takes layers out, or lays weights out anew."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple, TypeGuard

from deinplace.symbols.concordance import FOUND, File
from deinplace.symbols.definitions import Module
from deinplace.symbols.surroundings import Surroundings
from deinplace.syntax.spelling import last_name, names_in
from deinplace.syntax.trees import statements, touches, walk
from deinplace.syntax.words import Use

_SETTERS = ("setattr", "set_submodule", "add_module", "register_module")
_LISTS_LAYERS = ("named_modules", "named_children", "modules", "children", "_modules", "get_submodule", "set_submodule")
_FUSERS = ("fuse_modules", "fuse_modules_qat")
_TAKE_A_FLAG = frozenset({"LU", "Dropout", "Hard", "Mish", "Threshold"})
_SETS_A_PART = (*_SETTERS, r"_modules\[", r"\][\s\\]*=(?:[\s\\(]|#.*\n)*[\w.]*Identity")
_OTHER_SIGNS = ("fuse_modules", r"\.inplace(?<!self\.inplace)\s*=", r"del\s+\w+\[", r"Identity\s*[,)]")
ANY_LAYER = ""


class Surgery(NamedTuple):
    removed: frozenset[str] = frozenset()
    """Parts of the names of the layer classes that may give way to `nn.Identity`. `ANY_LAYER` is a part of each."""
    has_channels_last: bool = False

    def may_remove(self, class_name: str) -> bool:
        return any(part in class_name for part in self.removed)


NO_SURGERY = Surgery()


def surgery_around(home: Module, surroundings: Surroundings) -> Surgery:
    """Returns what the project may do to the models of a file."""
    removed = (name for names in surroundings.gathered(home, _removes_layers, _removed_in) for name in names)
    words = ("channels_last", "channels_last_3d")
    return Surgery(frozenset(removed), any(surroundings.has_reference(home, word, _converts) for word in words))


def _removes_layers(file: File) -> list[str]:
    module = file.parse() if file.matches(*_SETS_A_PART, *_OTHER_SIGNS) else None
    return [FOUND] if module and module.remembered(_removed_by) else []


def _removed_in(module: Module, surroundings: Surroundings) -> set[str]:
    return module.remembered(_removed_by)


def _converts(use: Use) -> bool:
    """Whether a memory format is given to `to`, which takes a whole model."""
    return any(isinstance(node, ast.Call) and last_name(node) == "to" for node in use.around)


def _removed_by(module: Module) -> set[str]:
    found = {name for word in _FUSERS if module.uses(word) for name in ("BatchNorm", "ReLU")}
    if any(map(_switches_on, module.uses("inplace"))):
        found |= _TAKE_A_FLAG
    found.update(family for use in module.uses("Identity") for family in _swapped_for(module, use))
    everything = list(statements(module.code.tree.body, nested=True))
    if any(_deletes_layers(node) for node in everything if isinstance(node, ast.For)):
        found.add(ANY_LAYER)
    text = module.code.text
    lines = sorted(module.code.line_at(each.start()) for sign in _SETS_A_PART for each in re.finditer(sign, text))
    functions = [node for node in everything if isinstance(node, ast.FunctionDef)]
    scopes = (use.definitions[-1] if use.definitions else use.around[-2] for use in (_no_ops(module) if lines else ()))
    for scope in dict.fromkeys(scopes):
        if getattr(scope, "name", "") == "__init__" or isinstance(scope, ast.ClassDef):
            continue
        assert isinstance(scope, ast.stmt)
        called = {getattr(node.func, "id", "") for node in walk(scope) if isinstance(node, ast.Call)}
        helpers = [each for each in functions if each.name in called or _calls(module, each, scope)]
        if not any(touches(each, lines) for each in (scope, *helpers)):
            continue
        nodes = [node for each in (scope, *helpers) for node in walk(each)]
        if _replaces_layers(nodes):
            tests = (node for node in nodes if isinstance(node, ast.Call) and last_name(node) == "isinstance")
            classes = (part for test in tests for part in getattr(test.args[-1], "elts", test.args[-1:]))
            found |= {_layer_family(part) for part in classes} or {ANY_LAYER}
    return found


def _swapped_for(module: Module, use: Use) -> list[str]:
    """Returns `LayerNorm`, for a use of `Identity` as in `swap(model, nn.LayerNorm, nn.Identity)`."""
    call = use.around[0]
    if not (isinstance(call, ast.Call) and use.node in call.args[1:] and last_name(call).islower()):
        return []
    if last_name(call) in ("isinstance", "issubclass", "getattr"):
        return []
    others = (part for given in call.args[1:] if given is not use.node for part in getattr(given, "elts", [given]))
    return [_layer_family(each) for each in others if (module.names.dotted(each) or "").startswith("torch.nn.")]


def _no_ops(module: Module) -> Iterator[Use]:
    """Yields the uses of a layer that hands back its input, other than in a test of type or as a default."""
    own = (node.name for node in statements(module.code.tree.body) if _hands_back(node))
    for use in (use for word in ("Identity", "Dropout", "Dropout2d", *own) for use in module.uses(word)):
        if use.is_called or (isinstance(use.around[0], ast.Call) and last_name(use.around[0]) != "isinstance"):
            yield use
    for use in module.uses("Sequential"):
        if use.call and not use.call.args and isinstance(use.around[1], ast.Call | ast.Return):
            yield use


def _hands_back(node: ast.AST) -> TypeGuard[ast.ClassDef]:
    for method in node.body if isinstance(node, ast.ClassDef) else ():
        match method:
            case ast.FunctionDef("forward", ast.arguments(args=[_, given, *_]), [ast.Return(ast.Name(name))]):
                return name == given.arg
    return False


def _calls(module: Module, caller: ast.stmt, callee: ast.stmt) -> bool:
    uses = module.uses_in(caller, getattr(callee, "name", ""))
    return any(use.is_called and isinstance(use.node, ast.Name) for use in uses)


def _switches_on(use: Use) -> bool:
    """Whether it sets the flag of another layer than `self`, which then hands back its input."""
    match use.node, use.around[0]:
        case ast.Attribute(owner, ctx=ast.Store()), ast.Assign(value=value):
            return last_name(owner) != "self" and getattr(value, "value", True) is not False
    return False


def _deletes_layers(loop: ast.For) -> bool:
    """Whether it deletes an entry of a layer that it finds by listing them."""
    return last_name(loop.iter) in _LISTS_LAYERS and any(
        isinstance(node, ast.Subscript)
        and isinstance(node.ctx, ast.Del)
        and last_name(node.value) in names_in(loop.target)
        for node in walk(loop)
    )


def _replaces_layers(nodes: list[ast.AST]) -> bool:
    """Whether some code sets a part of an object by a name or a place, other than of its own `self`."""
    lists_layers = any(last_name(node) in _LISTS_LAYERS for node in nodes)
    given = {node.arg for node in nodes if isinstance(node, ast.arg)} - {"self"}
    for node in nodes:
        match node:
            case ast.Call(ast.Attribute(ast.Name(model), setter), [_, layer]) if model in given and setter in _SETTERS:
                if lists_layers or last_name(layer) == "Identity":
                    return True
            case ast.Call(ast.Name("setattr"), [owner, *_]) | ast.Call(ast.Attribute(owner)) if (
                last_name(node) in _SETTERS and lists_layers and last_name(owner) != "self"
            ):
                return True
            case ast.Assign([ast.Subscript(ast.Attribute(owner, "_modules"))]) if last_name(owner) != "self":
                return True
            case ast.Assign([ast.Subscript(owner)], ast.Call() as layer) if last_name(layer) == "Identity":
                if not ast.unparse(owner).startswith("self.") and (lists_layers or isinstance(owner, ast.Attribute)):
                    return True
    return False


def _layer_family(node: ast.expr) -> str:
    """Returns `BatchNorm` for torch's `_BatchNorm`, and `ANY_LAYER` for a name that is not written as a class's."""
    name = last_name(node).lstrip("_").removesuffix("Nd")
    is_constant = isinstance(node, ast.Name) and name.isupper()
    return name if name[:1].isupper() and name != "Module" and not is_constant else ANY_LAYER
