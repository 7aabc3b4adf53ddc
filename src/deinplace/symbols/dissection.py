"""Functions that take apart a model that they are handed, and call its layers one by one."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from deinplace.symbols import skimming
from deinplace.symbols.bindings import Bindings, bindings_in
from deinplace.symbols.concordance import FOUND, File, words
from deinplace.symbols.definitions import Function, Module
from deinplace.symbols.surroundings import Surroundings
from deinplace.syntax.spelling import is_self, is_text, last_name, names_in
from deinplace.syntax.trees import SCOPES, statements, touches, walk
from deinplace.syntax.words import Use

# A loop whose variable is called, or a call of an entry or a slice.
_MAY_DISSECT = (
    r"for\s[\w\s,(]*?(\w+)\)?\s+in\b(?!\s*(?:enumerate\(\s*)?(?:self\.|range))(?=[\s\S]{0,2000}?\b\1\s*\()",
    r"\]\s*\(",
    r"children\(\)",
    r"getattr\s*\([^()]*\)\s*\(",
)
_CALLEES = ast.Name | ast.Subscript | ast.Call
_CONTAINERS = frozenset({"Sequential", "ModuleList", "ModuleDict", "OrderedDict"})
_OF_A_WHOLE_MODEL = frozenset({"parameters", "named_parameters", "train", "eval", "to", "cuda", "requires_grad_"})
_BINDS_SELF = r"self\s*(?::?=|in\b)", r"\n\s*self, [\w, ]+ = ", r"as\s+self\b"
_LISTING = frozenset(
    {"children", "named_children", "modules", "named_modules", "values", "items", "Sequential"}
    | {"enumerate", "list", "zip", "next", "iter", "reversed"}
)


def dissectors(surroundings: Surroundings, home: Module) -> Iterator[tuple[Function, str]]:
    """Yields each such function around a file, with the parameter that takes the model."""
    for module in surroundings.having(home, _has_dissectors):
        yield from module.remembered(_dissectors_in)


def dissects(function: Function) -> bool:
    return any(each is function for each, _ in function.module.remembered(_dissectors_in))


def takers_apart(
    surroundings: Surroundings, home: Module, field: str, *, is_one_layer: bool
) -> Iterator[tuple[Module, Use]]:
    """Yields the uses of a field of some model that call its layers one by one, or keep them."""
    for module in surroundings.parsed(home, words, field, _takes_a_layer if is_one_layer else _takes_layers_apart):
        for use in module.uses(field):
            is_field = isinstance(use.node, ast.Attribute) and not module.names.dotted(use.node)
            if is_field and _takes_apart(use, is_one_layer=is_one_layer):
                yield module, use


def _takes_a_layer(file: File, field: str) -> bool:
    return _takes_layers_apart(file, field, is_one_layer=True)


def _takes_layers_apart(file: File, field: str, *, is_one_layer: bool = False) -> bool:
    """Parses the file unless it only takes the field from the `self` of its methods."""
    is_foreign = file.matches(rf"\.{field}\b(?<![^.\w]self\.{field})", rf"\.(?:[\s\\]|#.*\n)+{field}\b", *_BINDS_SELF)
    may_take = is_foreign or field in skimming.attributes_outside_classes(file.text)
    return may_take and any(_takes_apart(use, is_one_layer=is_one_layer) for use in file.uses(field))


def _takes_apart(use: Use, *, is_one_layer: bool) -> bool:
    """Whether it takes a field from a model that is no parameter, to call its layers or to keep them as its own.

    Functions that are handed the model are followed instead.
    """
    node, parent = use.node, use.around[0]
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
        is_kept = any(isinstance(target, ast.Attribute) and is_self(target.value) for target in parent.targets)
        return is_kept or any(_calls_entries(other) or (is_one_layer and other.is_called) for other in use.aliases())
    return _calls_entries(use)


def _calls_entries(use: Use) -> bool:
    """Whether the entries of what is used are called one by one, or a slice of them is taken."""
    parent, outer = use.around[:2]
    is_entry_called = getattr(outer, "func", None) is parent
    return _is_looped_over(use) or (
        isinstance(parent, ast.Subscript) and (isinstance(parent.slice, ast.Slice) or is_entry_called)
    )


def _is_looped_over(use: Use) -> bool:
    """Whether it is a part of the source of a loop that calls its variable."""
    statement = next(each for each in use.around if isinstance(each, ast.stmt))
    if not (isinstance(statement, ast.For) and use.node in walk(statement.iter)):
        return False
    called = {last_name(each) for each in walk(statement) if isinstance(each, ast.Call)}
    return not called.isdisjoint(names_in(statement.target))


class Regrouping(NamedTuple):
    """Code that puts the `children()` of some model into a container of its own, or calls them one by one."""

    use: Use
    keeps_head: bool
    """It only drops layers from the end, and runs the rest in their order."""
    builders: list[ast.Call]
    """The calls whose results the model may be. Empty if it may come from anywhere else."""
    calls_each: bool
    """It calls them one by one, and so the model may as well be a sequence inside another."""


def regroupings(surroundings: Surroundings, home: Module) -> Iterator[tuple[Module, Regrouping]]:
    for module in surroundings.having(home, _regroups):
        yield from ((module, each) for each in module.remembered(_regroupings_in))


def _regroups(file: File) -> list[str]:
    module = file.parse() if file.matches(r"children\s*\(", r"\._modules\.(values|items)") else None
    return [FOUND] if module and module.remembered(_regroupings_in) else []


def _regroupings_in(module: Module) -> list[Regrouping]:
    listings = [use for word in ("children", "named_children") for use in module.uses(word) if use.is_called]
    listings += (use for use in module.uses("_modules") if getattr(use.around[0], "attr", "") in ("values", "items"))
    found = []
    for use in listings:
        model, scope = getattr(use.node, "value", None), use.definitions[-1] if use.definitions else use.around[-1]
        if not isinstance(model, ast.expr) or is_self(model) or _takes_only_names(use):
            continue
        calls_each = _is_looped_over(use) and names_in(model).isdisjoint(use.parameters - {"self"})
        if calls_each or _is_kept(use, scope):
            found.append(Regrouping(use, _keeps_head(module, use), _builders(use, scope, model), calls_each))
    return found


def _is_kept(use: Use, scope: ast.AST) -> bool:
    """Whether the layers may outlast the code that lists them."""
    statement = next(node for node in use.around if isinstance(node, ast.stmt))
    is_stored = any(isinstance(target, ast.Attribute) for target, _, _ in bindings_in(statement))
    is_built_in = getattr(scope, "name", "") == "__init__" and not isinstance(statement, ast.For)
    return is_stored or is_built_in or any(map(_fills_a_container, walk(scope)))


def _fills_a_container(node: ast.AST) -> bool:
    """Whether a call adds layers to a container. A converter's `add_module` only puts them back in another object."""
    match node:
        case ast.Call(ast.Attribute(owner, "add_module")):
            return is_self(owner)
    return isinstance(node, ast.Call) and last_name(node) in _CONTAINERS


def _keeps_head(module: Module, use: Use) -> bool:
    """Whether it is `body = Sequential(*list(model.children())[:end])`, and `body` is only used as a whole."""
    for position, node in enumerate(use.around[1:], 1):
        match node:
            case ast.Call(args=[ast.Starred(), *_]) if last_name(node) == "Sequential":
                holders = [last_name(target) for target in getattr(use.around[position + 1], "targets", ())]
                return bool(holders) and all(_is_whole(each) for name in holders for each in module.uses(name))
            case ast.Call(ast.Name("list" | "tuple")) | ast.Starred() | ast.Subscript(slice=ast.Slice(None, _, None)):
                continue
        break
    return False


def _is_whole(use: Use) -> bool:
    is_loaded = isinstance(getattr(use.node, "ctx", None), ast.Load)
    return not is_loaded or use.is_called or getattr(use.around[0], "attr", "") in _OF_A_WHOLE_MODEL


def _takes_only_names(use: Use) -> bool:
    match use.around[1:3]:
        case ast.comprehension(ast.Tuple([_, ast.Name(layer)])), whole:
            return layer not in names_in(whole, ast.Load)
    return False


def _builders(use: Use, scope: ast.AST, model: ast.expr) -> list[ast.Call]:
    values: list[ast.expr | None] = [model]
    if isinstance(model, ast.Name) and model.id not in (bindings := Bindings(scope)).parameters:
        values = [bindings.value_at(store) for store in bindings.stores[model.id]]
    elif isinstance(model, ast.Attribute) and is_self(model.value):
        given = (each for node in statements(use.definitions[:1], nested=True) for each in bindings_in(node))
        own = [value for target, value, _ in given if getattr(target, "attr", "") == model.attr]
        values = own or values
    calls = [value for value in values if isinstance(value, ast.Call)]
    return calls if len(calls) == len(values) else []


def _has_dissectors(file: File) -> list[str]:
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
            case ast.Call(callee, [_, *_]) if isinstance(callee, _CALLEES) and (origin := _origin(callee, origins)):
                found |= {origin[0]} if origin[1] else set()
    return sorted(found)


def _origin(node: ast.expr, origins: dict[str, tuple[str, bool]]) -> tuple[str, bool] | None:
    """Returns the parameter that an expression comes from, and whether it is an entry or a slice of that."""
    is_part = False
    while not isinstance(node, ast.Name):
        if isinstance(node, ast.Subscript) and is_text(node.slice):
            return None  # a table of settings
        is_part |= isinstance(node, ast.Subscript)
        if isinstance(node, ast.Call) and last_name(node) == "getattr" and not any(map(is_text, node.args)):
            node, is_part = next(iter(node.args), node.func), True
        elif isinstance(node, ast.Call) and last_name(node) in _LISTING:
            node = node.args[0] if node.args else node.func
        elif isinstance(node, ast.Subscript | ast.Attribute | ast.Starred):
            node = node.value
        else:
            return None
    origin = origins.get(node.id)
    return origin and (origin[0], origin[1] or is_part)
