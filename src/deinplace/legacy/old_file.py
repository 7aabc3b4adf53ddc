"""One file as the rules see it, and the ways in which they rule on it."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, TypeVar

from deinplace.legacy.family import Family
from deinplace.legacy.inference.facts import InferredFacts
from deinplace.legacy.python2.dating import Python2
from deinplace.legacy.rulings import Recasting, Ruling
from deinplace.symbols.bindings import Bindings
from deinplace.syntax.code import Code, Positioned
from deinplace.syntax.layout import Layout
from deinplace.syntax.names import Names
from deinplace.syntax.trees import SCOPES
from deinplace.transforms.cst.base import Transformer
from deinplace.transforms.cst.template import Template, with_parts
from deinplace.transforms.editing.edits import Change

Node = TypeVar("Node", bound=ast.AST)


class OldFile(Layout):
    """A file with its era and its inferred facts."""

    def __init__(self, code: Code, family: Family, facts: InferredFacts) -> None:
        super().__init__(code)
        self.family = family
        self.facts = facts
        self.era = family.era(code.path)
        self.names = Names(code)
        self.nodes = list(ast.walk(code.tree))
        self._by_kind: dict[type[ast.AST], list[Any]] = {}
        self._imports: tuple[str, ...] = ()

    @property
    def torch(self) -> str:
        """The file's name for torch. The next ruling imports it if need be."""
        self._imports = self.names.torch[1]
        return self.names.torch[0]

    def needs(self, statement: str) -> None:
        """Has the next ruling add an import."""
        if not any(
            ast.unparse(node) == statement
            for node in self.code.tree.body
            if isinstance(node, ast.Import | ast.ImportFrom)
        ):
            self._imports = (statement,)

    @cached_property
    def bound(self) -> set[str]:
        """The names that the file binds other than by importing."""
        stored = set(Bindings(self.code.tree).stores)
        defined = {node.name for node in self.nodes if isinstance(node, SCOPES)}
        return stored | defined | {node.arg for node in self.each(ast.arg)}

    @cached_property
    def beside_migrated(self) -> bool:
        """Whether a connected file is migrated. That run knew more, so no edit is due for want of knowledge."""
        return any(self.family.era(path) == "migrated" for path in self.family.component(self.code.path))

    @cached_property
    def python_2(self) -> Python2:
        return self.family.python_2(self.code.path)

    def each(self, kind: type[Node]) -> list[Node]:
        if kind not in self._by_kind:
            self._by_kind[kind] = [node for node in self.nodes if isinstance(node, kind)]
        return self._by_kind[kind]

    def methods(self, *names: str) -> Iterator[tuple[ast.Call, ast.expr, str]]:
        """Yields each call of a method with one of these names, with its receiver. A module's are left out."""
        for call in self.each(ast.Call):
            if isinstance(call.func, ast.Attribute) and call.func.attr in names and not self.dotted(call.func):
                yield call, call.func.value, call.func.attr

    def operations(self, *names: str) -> Iterator[tuple[ast.Call, ast.expr, ast.expr]]:
        """Yields each `a.name(b)` and `torch.name(a, b)`, with its two operands."""
        for call, receiver, _ in self.methods(*names):
            if len(call.args) == 1:
                yield call, receiver, call.args[0]
        for call, _ in self.functions(*names):
            if len(call.args) == 2:
                yield call, call.args[0], call.args[1]

    def functions(self, *names: str) -> Iterator[tuple[ast.Call, str]]:
        """Yields each call of something in torch with one of these names."""
        for call in self.each(ast.Call):
            dotted = self.dotted(call.func)
            if dotted.startswith("torch.") and (name := dotted.rpartition(".")[2]) in names:
                yield call, name

    def dotted(self, node: ast.expr) -> str:
        """Returns the outside name that an expression stands for, or nothing."""
        if (value := self.facts.values.get(node)) and value.kind != "nothing":
            return value.ref if value.kind == "external" and isinstance(value.ref, str) and "(" not in value.ref else ""
        root = node
        while isinstance(root, ast.Attribute):
            root = root.value
        return "" if isinstance(root, ast.Name) and root.id in self.bound else self.names.dotted(node) or ""

    def method_on(self, node: ast.AST) -> tuple[str, ast.Call] | None:
        """Returns the method that is called on this expression."""
        parent = self.parents[node]
        if isinstance(parent, ast.Attribute) and isinstance(call := self.parents[parent], ast.Call):
            return (parent.attr, call) if call.func is parent else None
        return None

    def rewrite(
        self, node: ast.expr, step: Transformer | str, says: str, *, silent: str = "", raises: bool = False
    ) -> Ruling:
        """Returns the ruling that transforms an expression, or replaces it by code that names its parts in braces.

        `says` follows the quoted code. `silent` holds both readings of an edit that is right only for old code.
        """
        transformer = Template(with_parts(step)) if isinstance(step, str) else step
        ruling = self.change(node, says, silent=silent, raises=raises)
        return ruling if ruling.reason else replace(ruling, recasting=Recasting(node, transformer))

    def change(self, node: Positioned, says: str, *changes: Change, silent: str = "", raises: bool = False) -> Ruling:
        """Returns the ruling that makes some changes. A silent one is only reported if the era is not known."""
        imports, self._imports = self._imports, ()
        if silent and self.era == "undated":
            return self.report(node, says, f"the file's era is not known (--from-version sets it): {silent}")
        return Ruling(node, f"{self.quote(node)} {says}", raises=raises, changes=changes, imports=imports)

    def report(self, node: Positioned, says: str, reason: str, *, raises: bool = False) -> Ruling:
        """Returns the ruling that leaves a place to a person."""
        return Ruling(node, f"{self.quote(node)} {says}", reason, raises)
