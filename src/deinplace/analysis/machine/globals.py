"""The values that outlive every call: globals, imports, class attributes and defaults."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable, Hashable
from typing import NamedTuple

from deinplace.analysis.domain import sketches, widening
from deinplace.analysis.domain.sketches import thaw
from deinplace.analysis.domain.values import (
    ANY,
    DICT,
    NONE,
    NOTHING,
    OPAQUE,
    PLAIN,
    SHARED,
    TUPLE,
    UNSEEN,
    Constant,
    External,
    Flag,
    Shape,
    Sketch,
    Value,
    atom,
    fresh,
    join_all,
)
from deinplace.analysis.machine.memo import Memo
from deinplace.symbols.definitions import FLAG_NAME, Class, Function, Module, Package
from deinplace.symbols.index import Index
from deinplace.syntax.names import imported
from deinplace.torchfacts.tables import canonical

OUT_OF_REACH = fresh(OPAQUE, sharing=UNSEEN)


class Evaluation(NamedTuple):
    """The interpreter, at the top level of one module."""

    evaluate: Callable[[ast.expr], Value]
    freeze: Callable[[Value], Sketch]


class Globals:
    def __init__(self, index: Index, target: Module, memo: Memo, evaluation: Callable[[Module], Evaluation]) -> None:
        self._index, self._target, self._memo, self._evaluation = index, target, memo, evaluation

    def lookup(self, module: Module, name: str) -> Value:
        """Returns what a global name of a module stands for."""
        if name in module.bindings:
            return self.lasting((module, name), module, module.bindings[name], name)
        if name in module.names.imports:
            return self.imported(module, module.names.imports[name])
        for origin in module.star_imports:
            package = self._package(module, origin)
            is_possible = package and package.path and self._index.graph.may_define(package.path, name)
            found = self.member(package, name) if package and is_possible else NOTHING
            if found is not NOTHING and not found.has(OPAQUE):
                return found
            if origin.startswith("torch") and not hasattr(builtins, name):
                return atom(External(f"{origin}.{name}"))
        return atom(External(f"builtins.{name}")) if hasattr(builtins, name) else fresh(OPAQUE, sharing=UNSEEN)

    def imported(self, module: Module, origin: str) -> Value:
        """Returns what a module gets by importing a dotted name."""
        if origin.endswith("*"):
            return NOTHING  # `lookup` finds such names one by one
        if origin.partition(".")[0] not in ("torch", "numpy"):
            parent, _, name = origin.rpartition(".")
            parent += "." if origin.startswith(".") and (not parent.strip(".")) else ""
            if parent and (package := self._package(module, parent)) and package.path != module.path:
                return self.member(package, name)
            if package := self._package(module, origin):
                return atom(package)
            if self._index.graph.has_folder(origin):
                return atom(Package(module.path, origin, None))
        return atom(External(canonical(origin)))

    def _package(self, module: Module, dotted: str) -> Package | None:
        path = self._index.graph.resolve(module.path, dotted)
        return Package(module.path, dotted, path) if path else None

    def member(self, package: Package, name: str) -> Value:
        module = package.path and self._index.concordance.module(package.path, self._target)
        if not (module and name in module.bindings):
            dotted = f"{package.dotted}{'' if package.dotted.endswith('.') else '.'}{name}"
            if path := self._index.graph.resolve(package.importer, dotted):
                return atom(Package(package.importer, dotted, path))
        if not module:
            return fresh(OPAQUE, sharing=UNSEEN)
        self._memo.note(module.path)
        return self._memo.memoised((module, f"*{name}"), lambda: self.lookup(module, name), NOTHING)

    def may_offer(self, item: Hashable, function: Function) -> bool:
        """Whether something is a module in which the function can be found."""
        return isinstance(item, Package) and function in self.member(item, function.name).atoms

    def default(self, function: Function, name: str) -> Value:
        node = function.defaults.get(name)
        if node is None:
            return NOTHING
        if isinstance(node, ast.Constant) and node.value is True and FLAG_NAME.search(name):
            self._memo.note(function.module.path)
            return atom(Flag(node if function.module is self._target else None))
        if function.outer and not isinstance(node, ast.Constant | ast.Attribute | ast.UnaryOp):
            return fresh(OPAQUE, sharing=SHARED)
        return self.lasting((function, name), function.module, [node])

    def any_argument(self, function: Function, parameter: ast.arg, *, flags: bool = True) -> Sketch:
        """Returns what any caller may pass for a parameter. Without `flags`, a default layer is left out."""
        return self._memo.memoised(
            (parameter, flags), lambda: self._any_argument(function, parameter, flags), sketches.UNKNOWN
        )

    def _any_argument(self, function: Function, parameter: ast.arg, flags: bool) -> Sketch:
        spec = function.node.args
        if parameter in (spec.vararg, spec.kwarg):
            entry = sketches.UNKNOWN_TENSOR if function.name == "forward" else sketches.UNKNOWN
            shape = Shape(TUPLE if parameter is spec.vararg else DICT, frozenset({(ANY, entry)}))
            return Sketch(shapes=frozenset({shape}))
        default = self.default(function, parameter.arg)
        sketch = None if default is NOTHING else self._evaluation(function.module).freeze(default)
        if sketch and not flags and sketches.holds_code(sketch):
            sketch = None
        return sketches.for_any_caller(function, parameter, sketch)

    def lasting(self, key: tuple[Hashable, str], module: Module, nodes: list[ast.AST], name: str = "") -> Value:
        """Returns what some statements or expressions give a global, a class attribute or a default."""
        return self._memo.memoised(key, lambda: self._evaluated_once(module, nodes, name), OUT_OF_REACH)

    def _evaluated_once(self, module: Module, nodes: list[ast.AST], name: str) -> Value:
        evaluation = self._evaluation(module)
        value = join_all(self._bound_by(module, evaluation, node, name) for node in nodes)
        if value.objects:
            is_changed = any(use.changes_container and use.definitions for use in module.uses(name))
            value = thaw(widening.of_global(evaluation.freeze(value), is_changed=is_changed), None)
            for obj in value.objects:
                obj.lasting = True
        if name in module.rebound_globals or (name and any(isinstance(item, Constant) for item in value.atoms)):
            value = value._replace(atoms=value.atoms | {PLAIN})  # a setting, which anyone may change
        is_alias = any(isinstance(node, ast.Assign) for node in nodes) and any(
            isinstance(item, External | Class) for item in value.atoms
        )
        is_patched = is_alias and self._index.surroundings.is_set_from_outside(module, name)
        if name in module.rebound_globals or is_patched or (name and value.atoms >= NONE.atoms):
            value = join_all([value, fresh(OPAQUE, sharing=SHARED)])
        return value

    def _bound_by(self, module: Module, evaluation: Evaluation, node: ast.AST, name: str) -> Value:
        match node:
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                return atom(module.function(node))
            case ast.ClassDef():
                return atom(module.cls(node))
            case ast.Import() | ast.ImportFrom():
                return self.imported(module, dict(imported(node))[name])
            case ast.Assign([ast.Name()], value) | ast.AnnAssign(value=ast.expr() as value):
                return evaluation.evaluate(value)
            case ast.expr():
                return evaluation.evaluate(node)
        return fresh(OPAQUE, sharing=SHARED)
