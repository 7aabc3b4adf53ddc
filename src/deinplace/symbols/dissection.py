"""Functions that take apart a model that they are handed, and call its layers one by one."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from deinplace.symbols import skimming
from deinplace.symbols.bindings import Bindings, bindings_in
from deinplace.symbols.concordance import FOUND, File
from deinplace.symbols.definitions import Function, Module
from deinplace.symbols.surroundings import Surroundings, taken_attributes
from deinplace.syntax.spelling import is_self, is_text, last_name, names_in
from deinplace.syntax.trees import SCOPES, statements, touches, walk
from deinplace.syntax.words import Use

# A loop whose variable is called, or a call of an entry or a slice.
_MAY_DISSECT = (
    r"for\s[\w\s,(]*?(\w+)\)?\s+in\b(?!\s*(?:enumerate\(\s*)?(?:self\.|range))(?=[\s\S]{0,2000}?\b\1\s*\()",
    r"\]\s*\(",
    r"children\(\)",
)
_CONTAINERS = frozenset({"Sequential", "ModuleList", "ModuleDict", "OrderedDict", "add_module"})
_LISTING = frozenset({"children", "named_children", "values", "items", "enumerate", "list", "zip", "Sequential"})


def dissectors(surroundings: Surroundings, home: Module) -> Iterator[tuple[Function, str]]:
    """Yields each such function around a file, with the parameter that takes the model."""
    for module in surroundings.having(home, _dissects):
        yield from module.remembered(_dissectors_in)


def foreign_uses(surroundings: Surroundings, home: Module, field: str) -> Iterator[tuple[Module, Use]]:
    """Yields the uses of a field in the files that may take it from another object than a method's own."""
    for module in surroundings.parsed(home, _foreign_fields, field, _may_take_apart):
        for use in module.uses(field):
            if isinstance(use.node, ast.Attribute) and not module.names.dotted(use.node):
                yield module, use


def _may_take_apart(file: File, field: str) -> bool:
    return any(takes_apart(use, is_one_layer=True) for use in file.uses(field))


def _foreign_fields(file: File) -> list[str]:
    return [*taken_attributes(file), *skimming.attributes_outside_classes(file.text)]


def takes_apart(use: Use, *, is_one_layer: bool) -> bool:
    """Whether it takes a field from a model that is no parameter, to call its layers or to keep them as its own.

    Functions that are handed the model are followed instead.
    """
    node, (parent, *outer) = use.node, use.around
    if not (isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Load)):
        return False
    functions = [each for each in use.definitions if not isinstance(each, ast.ClassDef)]
    given = {each.arg for function in functions for each in function.args.args}
    if len(functions) == len(use.definitions):  # no method: its `self` is whatever it is bound to
        given -= {"self"}
    if isinstance(node.value, ast.Name) and node.value.id in given:
        return False
    if isinstance(parent, ast.Call) and parent.func is node:
        return is_one_layer
    if isinstance(parent, ast.Assign):
        return any(isinstance(target, ast.Attribute) and is_self(target.value) for target in parent.targets)
    statement = next(each for each in use.around if isinstance(each, ast.stmt))
    if isinstance(statement, ast.For) and node in walk(statement.iter):
        called = {last_name(each) for each in walk(statement) if isinstance(each, ast.Call)}
        return not called.isdisjoint(names_in(statement.target))
    return isinstance(parent, ast.Subscript) and (
        isinstance(parent.slice, ast.Slice) or getattr(outer[0], "func", None) is parent
    )


class Regrouping(NamedTuple):
    """Code that puts the `children()` of some model into a container of its own."""

    use: Use
    keeps_head: bool
    """It only drops layers from the end, and runs the rest in their order."""
    builders: list[ast.expr]
    """The callees whose results the model may be. Empty if it may come from anywhere else."""


def regroupings(surroundings: Surroundings, home: Module) -> Iterator[tuple[Module, Regrouping]]:
    for module in surroundings.having(home, _regroups):
        yield from ((module, each) for each in module.remembered(_regroupings_in))


def _regroups(file: File) -> list[str]:
    module = file.parse() if file.matches(r"children\s*\(") else None
    return [FOUND] if module and module.remembered(_regroupings_in) else []


def _regroupings_in(module: Module) -> list[Regrouping]:
    found = []
    for use in (*module.uses("children"), *module.uses("named_children")):
        model, scope = getattr(use.node, "value", None), use.definitions[-1] if use.definitions else use.around[-1]
        if not (use.is_called and isinstance(model, ast.expr)) or is_self(model) or _takes_only_names(use):
            continue
        if any(isinstance(node, ast.Call) and last_name(node) in _CONTAINERS for node in walk(scope)):
            found.append(Regrouping(use, _keeps_head(use), _builders(use, scope, model)))
    return found


def _keeps_head(use: Use) -> bool:
    """Whether it is `Sequential(*list(model.children())[:end])`, with or without the slice."""
    for node in use.around[1:]:
        match node:
            case ast.Call(args=[ast.Starred(), *_]) if last_name(node) == "Sequential":
                return True
            case ast.Call(ast.Name("list" | "tuple")) | ast.Starred() | ast.Subscript(slice=ast.Slice(None, _, None)):
                continue
        break
    return False


def _takes_only_names(use: Use) -> bool:
    match use.around[1:3]:
        case ast.comprehension(ast.Tuple([_, ast.Name(layer)])), whole:
            return layer not in names_in(whole, ast.Load)
    return False


def _builders(use: Use, scope: ast.AST, model: ast.expr) -> list[ast.expr]:
    values: list[ast.expr | None] = [model]
    if isinstance(model, ast.Name) and model.id not in (bindings := Bindings(scope)).parameters:
        values = [bindings.value_at(store) for store in bindings.stores[model.id]]
    elif isinstance(model, ast.Attribute) and is_self(model.value):
        given = (each for node in statements(use.definitions[:1], nested=True) for each in bindings_in(node))
        own = [value for target, value, _ in given if getattr(target, "attr", "") == model.attr]
        values = own or values
    callees = [value.func for value in values if isinstance(value, ast.Call)]
    return callees if len(callees) == len(values) else []


def _dissects(file: File) -> list[str]:
    module = file.parse() if file.matches(*_MAY_DISSECT) else None
    return [FOUND] if module and module.remembered(_dissectors_in) else []


def _dissectors_in(module: Module) -> list[tuple[Function, str]]:
    matches = (match for pattern in _MAY_DISSECT for match in re.finditer(pattern, module.code.text))
    lines = sorted(module.code.line_at(match.start()) for match in matches)
    functions = []
    for node in statements(module.code.tree.body):
        if isinstance(node, ast.FunctionDef) and touches(node, lines):
            functions.append(module.function(node))
        elif isinstance(node, ast.ClassDef) and touches(node, lines):
            functions += (method for method in module.cls(node).methods.values() if touches(method.node, lines))
    return [(function, name) for function in functions for name in _dissected(function)]


def _dissected(function: Function) -> list[str]:
    """Returns the parameters whose parts the function calls."""
    origins = {parameter.arg: (parameter.arg, False) for parameter in function.parameters[function.takes_self :]}
    found = set()
    inner = {
        part
        for node in statements(getattr(function.node, "body", ()))
        if isinstance(node, SCOPES)
        for part in walk(node)
    }
    nodes = [node for node in walk(function.node) if isinstance(node, ast.stmt | ast.expr) and node not in inner]
    for node in sorted(nodes, key=lambda node: (node.lineno, node.col_offset)):
        match node:
            case ast.Assign([ast.Name(name)], value) if origin := _origin(value, origins):
                origins[name] = origin
            case ast.For(target, source) if origin := _origin(source, origins):
                origins |= {part.id: (origin[0], True) for part in walk(target) if isinstance(part, ast.Name)}
            case ast.Call(ast.Name() | ast.Subscript() as callee, [_, *_]) if origin := _origin(callee, origins):
                found |= {origin[0]} if origin[1] else set()
    return sorted(found)


def _origin(node: ast.expr, origins: dict[str, tuple[str, bool]]) -> tuple[str, bool] | None:
    """Returns the parameter that an expression comes from, and whether it is an entry or a slice of that."""
    is_part = False
    while not isinstance(node, ast.Name):
        if isinstance(node, ast.Subscript) and is_text(node.slice):
            return None  # a table of settings
        is_part |= isinstance(node, ast.Subscript)
        if isinstance(node, ast.Call) and last_name(node) in _LISTING:
            node = node.args[0] if node.args else node.func
        elif isinstance(node, ast.Subscript | ast.Attribute | ast.Starred):
            node = node.value
        else:
            return None
    origin = origins.get(node.id)
    return origin and (origin[0], origin[1] or is_part)
