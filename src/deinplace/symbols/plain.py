"""Which expressions are numbers, text or containers, as far as the statements that bind their names show."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property

from deinplace.symbols.bindings import Binding, bindings_in
from deinplace.symbols.definitions import Module
from deinplace.syntax.spelling import TEXT_METHODS, annotated, is_self, is_sequence, last_name
from deinplace.syntax.trees import SCOPES, statements, touching, walk

_TYPES = frozenset(
    {"int", "float", "bool", "str", "list", "dict", "List", "Dict", "OrderedDict", "defaultdict", "Mapping"}
)
_FUNCTIONS = _TYPES | {"len", "range", "tuple", "set", "sorted", "Counter", "ModuleList", "ModuleDict", "Sequential"}
_METHODS = TEXT_METHODS | {"size", "numel", "dim", "item", "tolist", "index", "find", "count", "state_dict"}
_DICT_METHODS = ("items", "keys", "get", "pop", "update", "setdefault")
_MAKE_BUFFERS = ("zeros", "ones", "empty", "full", "zeros_like", "empty_like", "new_zeros", "new_empty", "clone")
_SHAPES = ("shape", "size")
_SOMETHING_PLAIN = ast.Constant(0)
_TOO_DEEP = 20

Given = dict[str, list[ast.expr | None]]
"""The values that each name is given. None stands for one that the syntax does not show."""


class PlainValues:
    def __init__(
        self, module: Module, root: ast.stmt | ast.Lambda | None = None, outer: PlainValues | None = None
    ) -> None:
        self._module, self._root, self._outer = module, root, outer
        self._known: dict[str, bool] = {}
        self._by_class: dict[ast.ClassDef, Given] = {}

    def within(self, definition: ast.stmt) -> PlainValues:
        return PlainValues(self._module, definition, self)

    def is_plain(self, node: ast.expr | None, assumed: tuple[str, ...] = ()) -> bool:
        """Whether an expression is surely no tensor. `assumed` names the variables that are being worked out."""
        match node:
            case ast.Name(name):
                return self._is_plain_name(name, assumed)
            case ast.Attribute(ast.Name("self"), name):
                return self._is_plain_name(f".{name}", assumed)
            case ast.Attribute(attr="shape" | "ndim") | ast.Subscript(ast.Attribute(attr="shape")) | ast.Constant():
                return True
            case ast.Call(ast.Attribute(owner, name)) if name in _METHODS:
                return not is_self(owner)
            case ast.Call():
                name = last_name(node)  # `x.float()` is a tensor, and `nn.ModuleList()` is none
                return name in _FUNCTIONS and (isinstance(node.func, ast.Name) or name[0].isupper())
            case ast.BinOp(first, _, second) | ast.IfExp(_, first, second) if len(assumed) < _TOO_DEEP:
                return is_sequence(node) or all(self.is_plain(part, (*assumed, "")) for part in (first, second))
        return node is not None and is_sequence(node)

    def is_key(self, node: ast.expr) -> bool:
        """Whether an index is a variable that holds text or a dict's key, in a function that allocates no buffer."""
        return isinstance(node, ast.Name) and node.id in self._keys

    @cached_property
    def _keys(self) -> set[str]:
        found: set[str] = set()
        for node in statements([self._root], nested=True) if isinstance(self._root, ast.stmt) else ():
            match node:
                case (
                    ast.For(ast.Tuple([ast.Name(name), _]), ast.Call(ast.Attribute(attr="items")))
                    | ast.For(ast.Name(name), ast.Call(ast.Attribute(attr="keys")))
                    | ast.Assign([ast.Name(name)], ast.JoinedStr())
                ):
                    found.add(name)
                case ast.FunctionDef(args=spec):
                    found.update(each.arg for each in spec.args if annotated(each.annotation) == "str")
        has_tensors = found and any(self._module.uses_in(self._root, word) for word in _MAKE_BUFFERS if self._root)
        return set() if has_tensors else found

    def _is_plain_name(self, name: str, assumed: tuple[str, ...]) -> bool:
        if name in assumed or name in self._known:
            return self._known.get(name, True)
        values = self._attributes.get(name) if name[0] == "." else self._variables.get(name)
        if values is None:
            return name[0] != "." and self._outer is not None and self._outer._is_plain_name(name, ())
        answer = len(assumed) < _TOO_DEEP and all(self.is_plain(value, (*assumed, name)) for value in values)
        if not (answer and assumed):
            self._known[name] = answer
        return answer

    @cached_property
    def _variables(self) -> Given:
        code, root = self._module.code, self._root
        nodes = list(statements([root] if root else code.tree.body, nested=root is not None))
        named = (
            (node for node in walk(root or code.tree) if isinstance(node, ast.NamedExpr)) if ":=" in code.text else ()
        )
        found: Given = defaultdict(list, {node.target.id: [None] for node in named})
        asked = (use for method in _DICT_METHODS if root for use in self._module.uses_in(root, method))
        owners = (getattr(use.node, "value", None) for use in asked if use.is_called)
        dicts = {owner.id for owner in owners if isinstance(owner, ast.Name)}
        for node in nodes if root else []:
            for name, value in _parameters(node):
                found[name].append(_SOMETHING_PLAIN if name in dicts else value)
            if isinstance(node, ast.Global | ast.Nonlocal):
                found.update({name: [None] for name in node.names})
        for target, value in _all_bindings(nodes, found):
            if isinstance(target, ast.Name):
                found[target.id].append(value)
        return found

    @property
    def _attributes(self) -> Given:
        """The values of the attributes of the root's class, by `.name`."""
        tops = self._module.code.tree.body
        top = next(iter(touching(tops, [self._root.lineno] if self._root else [])), None)
        if not (isinstance(top, ast.ClassDef) and self._outer):
            return {}
        if top not in self._outer._by_class:
            self._outer._by_class[top] = _attributes_of(top)
        return self._outer._by_class[top]


def _attributes_of(cls: ast.ClassDef) -> Given:
    """Returns the values of a class's attributes. One whose name is also in quotes may be a buffer, and has none."""
    found: Given = defaultdict(list)
    nodes = list(statements(cls.body, nested=True))
    calls = (node.value for node in nodes if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call))
    quoted = {given.value for call in calls for given in call.args if isinstance(given, ast.Constant)}
    for target, value in _all_bindings(nodes, ()):
        if isinstance(target, ast.Attribute):
            is_hidden = isinstance(value, ast.Name | ast.BinOp) or getattr(value, "value", 0) is None
            found[f".{target.attr}"].append(None if is_hidden or target.attr in quoted else value)
    return found


def _all_bindings(nodes: list[ast.AST], given: Iterable[str]) -> Iterator[tuple[ast.expr, ast.expr | None]]:
    """Yields each target with its value. `n += 1` gives none, unless something else has bound `n`."""
    bound = set(given)
    for node in sorted(nodes, key=lambda node: isinstance(node, ast.AugAssign)):
        for binding in bindings_in(node):
            target, value = binding.target, _given_by(node, binding)
            name = f".{last_name(target)}" if isinstance(target, ast.Attribute) else last_name(target)
            if not isinstance(node, ast.AugAssign):
                bound.add(name)
            yield target, value if name in bound else None


def _given_by(statement: ast.AST, binding: Binding) -> ast.expr | None:
    """Returns a binding's value. That is something plain for a step of `range`, or for a part of a shape."""
    source, is_loop = binding.source, isinstance(statement, ast.For | ast.AsyncFor)
    if isinstance(source, ast.Attribute | ast.Call) and last_name(source) in (("range",) if is_loop else _SHAPES):
        return _SOMETHING_PLAIN
    return binding.value


def _parameters(node: ast.AST) -> Iterator[tuple[str, ast.expr | None]]:
    if isinstance(node, SCOPES) and not isinstance(node, ast.ClassDef):
        spec = node.args
        for parameter in (*spec.posonlyargs, *spec.args, *spec.kwonlyargs):
            yield parameter.arg, _SOMETHING_PLAIN if annotated(parameter.annotation) in _TYPES else None
        yield from ((parameter.arg, _SOMETHING_PLAIN) for parameter in (spec.vararg, spec.kwarg) if parameter)
