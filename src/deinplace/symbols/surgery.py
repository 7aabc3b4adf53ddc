"""Code of the project that changes any model which it is handed: it takes layers out, or lays weights out anew."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from deinplace.symbols.concordance import FOUND, File
from deinplace.symbols.definitions import Module
from deinplace.symbols.surroundings import Surroundings
from deinplace.syntax.spelling import last_name
from deinplace.syntax.trees import walk
from deinplace.syntax.words import Use

_SETTERS = ("setattr", "set_submodule", "add_module", "register_module")
_LISTS_LAYERS = ("named_modules", "named_children", "modules", "children", "_modules", "get_submodule", "set_submodule")
_MAY_REPLACE = "|".join([*_SETTERS, r"\][\s\\]*=[\s\\(]*[\w.]*Identity"])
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
    removed = (name for module in surroundings.having(home, _removes_layers) for name in module.remembered(_removed_by))
    formats = (use for word in ("channels_last", "channels_last_3d") for use in surroundings.references(home, word))
    return Surgery(frozenset(removed), any(map(_converts, formats)))


def _removes_layers(file: File) -> list[str]:
    may_replace = "Identity" in file.text and re.search(_MAY_REPLACE, file.text)
    module = file.parse() if may_replace else None
    return [FOUND] if module and module.remembered(_removed_by) else []


def _converts(use: Use) -> bool:
    """Whether a memory format is given to `to`, which takes a whole model."""
    return any(isinstance(node, ast.Call) and last_name(node) == "to" for node in use.around)


def _removed_by(module: Module) -> set[str]:
    found: set[str] = set()
    for use in module.uses("Identity"):
        scope = use.definitions[-1] if use.definitions else use.around[-2]
        is_building = getattr(scope, "name", "") == "__init__" or isinstance(scope, ast.ClassDef)
        if use.is_called and not is_building and _replaces_layers(scope):
            tests = (node for node in walk(scope) if isinstance(node, ast.Call) and last_name(node) == "isinstance")
            classes = (part for test in tests for part in getattr(test.args[-1], "elts", test.args[-1:]))
            found |= {_layer_family(part) for part in classes} or {ANY_LAYER}
    return found


def _replaces_layers(scope: ast.AST) -> bool:
    """Whether some code sets a part of an object by a name or a place, other than of its own `self`."""
    nodes = walk(scope)
    lists_layers = any(last_name(node) in _LISTS_LAYERS for node in nodes)
    for node in nodes:
        match node:
            case ast.Call(ast.Name("setattr"), [owner, *_]) | ast.Call(ast.Attribute(owner)) if (
                last_name(node) in _SETTERS and lists_layers and last_name(owner) != "self"
            ):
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
