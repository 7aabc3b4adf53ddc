"""Where code binds its names, and to what."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from deinplace.syntax.names import imported
from deinplace.syntax.spelling import last_name
from deinplace.syntax.trees import SCOPES, statements
from deinplace.torchfacts.writes import is_underscored


class Binding(NamedTuple):
    """A target of a statement, with tuples taken apart."""

    target: ast.expr
    value: ast.expr | None
    """What it is given, where the statement spells that out."""
    source: ast.expr | None = None
    """Otherwise what it is an item of, as in a loop or in `a, b = pair`."""


def bindings_in(statement: ast.AST) -> list[Binding]:
    """Returns what an assignment, a loop or a `with` assigns to."""
    match statement:
        case ast.Assign(targets, value):
            return [each for target in targets for each in _unpacked(Binding(target, value))]
        case ast.AugAssign(target, _, value) | ast.AnnAssign(target, value=ast.expr() as value):
            return [Binding(target, value)]
        case ast.For(target, source) | ast.AsyncFor(target, source):
            return [*_unpacked(Binding(target, None, source))]
        case ast.With(items) | ast.AsyncWith(items):
            targets = [item.optional_vars for item in items if item.optional_vars]
            return [each for target in targets for each in _unpacked(Binding(target, None))]
    return []


def _unpacked(whole: Binding) -> Iterator[Binding]:
    target, value, _ = whole
    if not isinstance(target, ast.Tuple | ast.List):
        yield whole._replace(target=target.value) if isinstance(target, ast.Starred) else whole
    elif isinstance(value, ast.Tuple) and len(value.elts) == len(target.elts):
        yield from (each for pair in zip(target.elts, value.elts, strict=True) for each in _unpacked(Binding(*pair)))
    else:
        yield from (each for part in target.elts for each in _unpacked(Binding(part, None, value)))


def spells_a_write(root: ast.AST) -> bool:
    """Whether some code has an augmented assignment, a store, or a call that is named as an in-place one."""
    return any(
        isinstance(node, ast.AugAssign)
        or (isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store))
        or (isinstance(node, ast.Call) and is_underscored(last_name(node)))
        or (isinstance(node, ast.keyword) and node.arg == "out")
        for node in ast.walk(root)
    )


def names_bound_by(statement: ast.AST) -> list[str]:
    """Returns the names that a statement binds, definitions and imports included."""
    if isinstance(statement, SCOPES):
        return [statement.name]
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return [name for name, _ in imported(statement)]
    return [target.id for target, _, _ in bindings_in(statement) if isinstance(target, ast.Name)]


def binding_statements(body: Iterable[ast.stmt]) -> dict[str, list[ast.AST]]:
    """Returns the statements of a module's or a class's body that bind each name."""
    found: dict[str, list[ast.AST]] = {}
    for node in statements(body):
        for name in names_bound_by(node):
            found.setdefault(name, []).append(node)
    return found


class Bindings:
    """Each place where a function, or a whole module, stores or loads a name."""

    def __init__(self, scope: ast.AST) -> None:
        spec = getattr(scope, "args", ast.Pass())
        self.parameters = {node.arg for node in ast.walk(spec) if isinstance(node, ast.arg)}
        self.stores: dict[str, list[ast.Name]] = defaultdict(list)
        self.loads: dict[str, list[ast.Name]] = defaultdict(list)
        self.parents: dict[ast.AST, ast.AST] = {}
        for parent in ast.walk(scope):
            for node in ast.iter_child_nodes(parent):
                self.parents[node] = parent
                if isinstance(node, ast.Name):
                    (self.loads if isinstance(node.ctx, ast.Load) else self.stores)[node.id].append(node)

    def assignments(self, name: str) -> list[ast.Assign]:
        """Returns the plain assignments to a name."""
        parents = (self.parents[store] for store in self.stores.get(name, ()))
        return [parent for parent in parents if isinstance(parent, ast.Assign)]

    def values(self, name: str) -> list[ast.expr]:
        return [assignment.value for assignment in self.assignments(name)]

    def only_store(self, name: str) -> ast.Name | None:
        """Returns the one place that binds a name which is no parameter."""
        stores = self.stores.get(name, ())
        return stores[0] if len(stores) == 1 and name not in self.parameters else None

    def only_value(self, name: str) -> ast.expr | None:
        store = self.only_store(name)
        return store and self.value_at(store)

    def value_at(self, store: ast.Name) -> ast.expr | None:
        """Returns what an assignment gives the name, alone or as one of a tuple."""
        parent = self.parents[store]
        statement = self.parents.get(parent) if isinstance(parent, ast.Tuple) else parent
        found = bindings_in(statement) if isinstance(statement, ast.Assign) else ()
        return next((value for target, value, _ in found if target is store), None)
