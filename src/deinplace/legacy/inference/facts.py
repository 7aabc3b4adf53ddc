"""What the inference found, for the rules to read."""

from __future__ import annotations

import ast
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from deinplace.legacy.inference.values import NOTHING, UNKNOWN, OldValue, join
from deinplace.syntax.code import Code

Use = Literal["integer", "mask", "float", "written", "weights", "number"]


@dataclass(eq=False, repr=False)
class Namespace:
    """A module, class or function of the project."""

    node: ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
    path: Path
    parent: Namespace | None
    bound: frozenset[str] = frozenset()
    """The names that it binds."""
    shown: dict[str, OldValue] = field(default_factory=dict)
    """What its own text shows some of them to be."""
    losses: frozenset[str] = frozenset()
    """Those that are assigned once, and on which it calls `backward()`."""
    plain: frozenset[str] = frozenset()
    """Those that its text shows to be plain tensors, if it is of 0.3."""
    children: list[Namespace] = field(default_factory=list)
    bases: list[OldValue] = field(default_factory=list)
    subclasses: list[Namespace] = field(default_factory=list)

    @property
    def name(self) -> str:
        return getattr(self.node, "name", "")

    @property
    def decorators(self) -> list[str]:
        return [ast.unparse(decorator) for decorator in getattr(self.node, "decorator_list", ())]

    def ancestors(self) -> list[Namespace]:
        """Returns a class and its bases in the project, nearest first."""
        found = [self]
        for scope in found:
            found += [base.ref for base in scope.bases if isinstance(base.ref, Namespace) and base.ref not in found]
        return found

    def descendants(self) -> list[Namespace]:
        found = [self]
        for scope in found:
            found += [child for child in scope.subclasses if child not in found]
        return found[1:]

    def outside_bases(self) -> list[str]:
        return [base.ref for scope in self.ancestors() for base in scope.bases if isinstance(base.ref, str)]

    def method(self, name: str) -> Namespace | None:
        return next((child for scope in self.ancestors() for child in scope.children[::-1] if child.name == name), None)

    @property
    def is_autograd_function(self) -> bool:
        return any(base.startswith("torch.autograd") and base.endswith("Function") for base in self.outside_bases())


@dataclass
class InferredFacts:
    """The value and the uses of each expression in a group of connected files."""

    codes: list[Code] = field(default_factory=list)
    """The files that were interpreted."""
    scopes: dict[ast.AST, Namespace] = field(default_factory=dict)
    foreign_words: set[str] = field(default_factory=set)
    """Every word of the connected files that were not."""
    values: dict[ast.AST, OldValue] = field(default_factory=dict)
    """Joined over every path and every caller. An augmented assignment's target has its value before."""
    uses: dict[ast.AST, set[Use]] = field(default_factory=lambda: defaultdict(set))
    layer_inputs: dict[ast.AST, set[int | None]] = field(default_factory=lambda: defaultdict(set))
    """The ranks that the layer built by each call was given."""
    learning: set[ast.AST] = field(default_factory=set)
    """Calls that run a backward pass, or keep a graph for one."""
    iterated: set[ast.AST] = field(default_factory=set)

    def __getitem__(self, node: ast.AST) -> OldValue:
        value = self.values.get(node, NOTHING)
        return UNKNOWN if value.kind == "nothing" else value

    def note(self, node: ast.AST, value: OldValue) -> None:
        self.values[node] = join(self.values.get(node, NOTHING), value)

    def use(self, value: OldValue, use: Use) -> None:
        for leaf in value.leaves():
            for node in leaf.marks:
                self.uses[node].add(use)

    def use_as_number(self, value: OldValue) -> None:
        for leaf in value.leaves():
            if leaf.taken_at:
                self.uses[leaf.taken_at].add("number")

    def restarted(self) -> InferredFacts:
        return InferredFacts(self.codes, self.scopes, self.foreign_words)
