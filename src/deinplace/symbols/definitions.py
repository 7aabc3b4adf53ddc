"""The modules, classes and functions of a project, as their source declares them."""

from __future__ import annotations

import ast
import builtins
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterator
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from deinplace.records.places import Location
from deinplace.symbols.bindings import binding_statements, bindings_in
from deinplace.symbols.scopes import Scope, scan
from deinplace.syntax.code import Code
from deinplace.syntax.names import Names
from deinplace.syntax.spelling import annotated, last_name
from deinplace.syntax.trees import first_line, statements, touches, touching, walk
from deinplace.syntax.words import Use, find_uses, offsets_of

Found = TypeVar("Found")
FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
FLAG_NAME = re.compile(r"in_?place", re.IGNORECASE)
ANY_PART = "*"
_SET_A_PART = ("add_module", "register_module", "set_submodule")
ADDING = frozenset({"append", "extend", "insert", "add", "update", "setdefault", "appendleft"})
_INITIALISER = re.compile(r"(init|reset)\w*_(weight|param|bias|buffer)|weights?_init")


class Module:
    def __init__(self, code: Code) -> None:
        self.code = code
        self.path = code.path
        self.names = Names(code)
        self.bindings = binding_statements(code.tree.body)
        self._functions: dict[ast.AST, Function] = {}
        self.found: dict[Hashable, Any] = {}
        self._uses: dict[str, list[Use]] = {}
        self._lines_with: dict[str, list[int]] = {}
        self._classes: dict[ast.AST, Class] = {}
        self.location = cache(partial(Location, code.path))

    def function(self, node: FunctionNode, owner: Class | None = None, outer: Function | None = None) -> Function:
        if node not in self._functions:
            self._functions[node] = Function(self, node, owner, outer)
        return self._functions[node]

    def cls(self, node: ast.ClassDef, outer: Function | None = None) -> Class:
        if node not in self._classes:
            self._classes[node] = Class(self, node, outer)
        return self._classes[node]

    def is_undefined(self, node: ast.expr) -> bool:
        """Whether it is a name, or a dotted one, that neither the file nor a customary import defines."""
        while isinstance(node, ast.Attribute):
            node = node.value
        if not isinstance(node, ast.Name) or node.id in self.bindings or hasattr(builtins, node.id):
            return False
        return node.id in self.names.undefined and node.id not in self.names.imports

    def known_classes(self) -> list[Class]:
        """Returns the classes that have been asked for so far."""
        return list(self._classes.values())

    def remembered(self, compute: Callable[..., Found], *arguments: object) -> Found:
        """Returns `compute(self, *arguments)`, which is worked out once. The arguments must always be the same."""
        if compute not in self.found:
            self.found[compute] = compute(self, *arguments)
        found: Found = self.found[compute]
        return found

    def uses(self, word: str) -> list[Use]:
        """Returns the names, attributes, keywords and strings that hold a word. Comments and docstrings are none."""
        if word not in self._uses:
            lines = [self.code.line_at(offset) for offset in offsets_of(word, self.code.text)]
            found = find_uses(self.code.tree, word, lines) if lines else []
            self._uses[word] = sorted(found, key=lambda use: use.node.lineno)
            self._lines_with[word] = [use.node.lineno for use in self._uses[word]]
        return self._uses[word]

    def mentions(self, node: ast.stmt | ast.expr, *words: str) -> bool:
        """Whether the node, or one of its decorators, uses one of the words."""
        for word in words:  # noqa: SIM110  # a generator would double the time of a much used test
            if self.uses(word) and touches(node, self._lines_with[word]):
                return True
        return False

    def calls(self, node: ast.stmt | ast.expr, name: str) -> bool:
        return any(use.is_called for use in self.uses_in(node, name))

    def uses_in(self, node: ast.stmt | ast.expr, word: str) -> list[Use]:
        uses, lines = self.uses(word), self._lines_with[word]
        return uses[bisect_left(lines, first_line(node)) : bisect_right(lines, node.end_lineno or node.lineno)]

    def units_mentioning(self, *words: str) -> list[ast.stmt]:
        """Returns its top-level definitions and statements that use one of some words."""
        lines = sorted({use.node.lineno for word in words for use in self.uses(word)})
        tops = touching(self.code.tree.body, lines)
        nodes = (node for node in statements(tops) if not isinstance(node, ast.Import | ast.ImportFrom))
        return [node for node in nodes if isinstance(node, ast.stmt) and touches(node, lines)]

    @cached_property
    def scope(self) -> Scope:
        return scan(self.code.tree.body, [], self.names)

    @cached_property
    def star_imports(self) -> list[str]:
        nodes = (node for node in self.bindings.get("*", ()) if isinstance(node, ast.ImportFrom))
        return ["." * node.level + (node.module or "") for node in nodes][::-1]

    @cached_property
    def rebound_globals(self) -> frozenset[str]:
        nodes = statements(self.code.tree.body, nested=True) if "global " in self.code.text else ()
        return frozenset(name for node in nodes if isinstance(node, ast.Global) for name in node.names)

    @cached_property
    def written_attributes(self) -> frozenset[str]:
        """The attributes whose tensors its statements may write to."""
        names = {"weight"} if self.uses("max_norm") else set()
        for node in statements(self.code.tree.body, nested=True):
            names.update(last_name(owner) for owner in _written_through(node) if isinstance(owner, ast.Attribute))
        return frozenset(names)

    @cached_property
    def backward_hooked(self) -> frozenset[str]:
        uses = (*self.uses("register_full_backward_hook"), *self.uses("register_full_backward_pre_hook"))
        return frozenset(last_name(use.node.value) for use in uses if isinstance(use.node, ast.Attribute))

    @cached_property
    def exports(self) -> frozenset[str]:
        """The names in `__all__`."""
        parts = (part for node in self.bindings.get("__all__", ()) for part in walk(node))
        return frozenset(part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str))


def _written_through(statement: ast.AST) -> Iterator[ast.expr]:
    targets: list[ast.expr]
    match statement:
        case ast.AugAssign(target):
            targets = [target]
        case ast.Assign(assigned):
            targets = [
                part for each in assigned for part in getattr(each, "elts", [each]) if isinstance(part, ast.Subscript)
            ]
        case ast.Expr(ast.Call(ast.Attribute(target, method))) if method.endswith("_"):
            targets = [target]
        case _:
            return
    for node in targets:
        while isinstance(node, ast.Subscript | ast.Call | ast.Attribute):
            yield node
            node = node.func if isinstance(node, ast.Call) else node.value


class Package(NamedTuple):
    """An imported module of the project. One without a file is a folder with no `__init__.py`."""

    importer: Path
    dotted: str
    path: Path | None


class Function:
    def __init__(self, module: Module, node: FunctionNode, owner: Class | None, outer: Function | None) -> None:
        self.module, self.node, self.owner, self.outer = module, node, owner, outer
        self.name = "<lambda>" if isinstance(node, ast.Lambda) else node.name
        self.decorators = [last_name(decorator) for decorator in getattr(node, "decorator_list", ())]
        spec = node.args
        self.positional = [*spec.posonlyargs, *spec.args]
        self.parameters = [*self.positional, *spec.kwonlyargs, *filter(None, (spec.vararg, spec.kwarg))]
        self.defaults = {
            parameter.arg: default
            for parameter, default in (
                *zip(reversed(self.positional), reversed(spec.defaults), strict=False),
                *zip(spec.kwonlyargs, spec.kw_defaults, strict=True),
            )
            if default
        }

    @property
    def title(self) -> str:
        return f"{self.owner.name}.{self.name}" if self.owner else self.name

    @cached_property
    def length(self) -> int:
        """The number of its statements."""
        return 1 if isinstance(self.node, ast.Lambda) else sum(1 for _ in statements(self.node.body, nested=True))

    @cached_property
    def is_initialiser(self) -> bool:
        """Whether it only gives values to parameters and buffers that exist."""
        if not _INITIALISER.search(self.name):
            return False
        return not (self.scope.attributes_set - {"data", "requires_grad"} or self.may_fill_containers)

    @cached_property
    def may_fill_containers(self) -> bool:
        """Whether its own code may put something into a list or a dict that is older than the call."""
        for node in walk(self.node):
            match node:
                case ast.Call(ast.Attribute(owner, method)) if method in ADDING:
                    pass
                case ast.Subscript(owner, ast.Constant(str()) | ast.Name(), ast.Store()):
                    pass
                case _:
                    continue
            if getattr(owner, "id", "") not in self.scope.local - {each.arg for each in self.parameters}:
                return True
        return bool(self.scope.declared_global or self.scope.nonlocal_names)

    @property
    def is_special(self) -> bool:
        """Whether it is called through its object or class, and not by its name."""
        return self.name in ("forward", "__call__", "__init__")

    @property
    def takes_self(self) -> bool:
        return bool(self.owner and self.positional) and not {"staticmethod", "classmethod"} & {*self.decorators}

    def mentions(self, *words: str) -> bool:
        return self.module.mentions(self.node, *words)

    def calls(self, name: str) -> bool:
        return self.module.calls(self.node, name)

    @cached_property
    def builds_layers(self) -> bool:
        return self.name == "__init__" or self.mentions("Sequential", "ModuleList")

    def encloses(self, name: str) -> bool:
        """Whether a name that this function does not bind belongs to a function around it."""
        if self.outer is None or name in self.scope.declared_global:
            return False
        return name in self.outer.scope.local or self.outer.encloses(name)

    @cached_property
    def scope(self) -> Scope:
        body = [self.node.body] if isinstance(self.node, ast.Lambda) else self.node.body
        return scan(body, [parameter.arg for parameter in self.parameters], self.module.names)


class Class:
    def __init__(self, module: Module, node: ast.ClassDef, outer: Function | None) -> None:
        self.module, self.node, self.name = module, node, node.name
        self.bindings = binding_statements(node.body)
        self.methods: dict[str, Function] = {}
        self.setters: dict[str, Function] = {}
        self.redefined: set[str] = set()
        """The methods whose names it binds more than once."""
        for name, members in self.bindings.items():
            for member in members:
                if isinstance(member, ast.FunctionDef | ast.AsyncFunctionDef):
                    self._add(module.function(member, self, outer))
                elif name in self.methods:
                    self.redefined.add(name)

    def _add(self, method: Function) -> None:
        if "setter" in method.decorators:
            self.setters[method.name] = method
        elif not {"deleter", "overload", "_overload_method"} & {*method.decorators}:
            if method.name in self.methods:
                self.redefined.add(method.name)
            self.methods[method.name] = method

    @cached_property
    def length(self) -> int:
        """The number of its statements."""
        return sum(method.length for method in self.methods.values())

    @cached_property
    def declared(self) -> list[str]:
        """Annotated names, which are the fields of a dataclass or named tuple."""
        fields = (node for node in self.node.body if isinstance(node, ast.AnnAssign))
        targets = (node.target for node in fields if annotated(node.annotation) != "ClassVar")
        return [target.id for target in targets if isinstance(target, ast.Name)]

    @cached_property
    def reassigning(self) -> list[Function]:
        """The methods that may set an attribute after construction."""
        return [method for method in self._later_methods if _sets_an_attribute(method.node)]

    @cached_property
    def reassigned(self) -> frozenset[str]:
        """The attributes that those set. `ANY_PART` stands for a layer that is set by a computed name."""
        by_name = (name for method in self._later_methods for name in _parts_set_by_name(method))
        return frozenset((*by_name, *(name for method in self.reassigning for name in method.scope.attributes_set)))

    @cached_property
    def _later_methods(self) -> list[Function]:
        others = [method for name, method in self.methods.items() if name != "__init__"]
        return [*(method for method in others if not self._only_builds(method, others)), *self.setters.values()]

    def _only_builds(self, method: Function, others: list[Function]) -> bool:
        """Whether it is a private method that only the constructor mentions."""
        constructor = self.methods.get("__init__")
        if not (method.name.startswith("_") and constructor and constructor.mentions(method.name)):
            return False
        return not any(other.mentions(method.name) for other in others if other is not method)


def _parts_set_by_name(method: Function) -> Iterator[str]:
    for node in walk(method.node) if method.mentions("setattr", "_modules", *_SET_A_PART) else ():
        match node:
            case ast.Call(ast.Name("setattr"), [ast.Name("self"), name, _]):
                pass
            case ast.Call(ast.Attribute(ast.Name("self"), setter), [name, _]) if setter in _SET_A_PART:
                pass
            case ast.Subscript(ast.Attribute(ast.Name("self"), "_modules"), name, ast.Store()):
                pass
            case _:
                continue
        if isinstance(name, ast.Constant):
            yield str(name.value)
        elif method.mentions("named_children", "named_modules", "_modules", "Identity"):
            yield ANY_PART


def _sets_an_attribute(node: FunctionNode) -> bool:
    """Whether a function assigns to an attribute. This is many times quicker than to scan its scope."""
    found = (each for statement in statements([node], nested=True) for each in bindings_in(statement))
    return any(isinstance(target, ast.Attribute) for target, _, _ in found)
