"""Sizes as sums that can be compared, worked out through a function's variables."""

from __future__ import annotations

import ast
from collections import Counter
from functools import lru_cache

from deinplace.symbols.bindings import Bindings
from deinplace.syntax.layout import LOOPS
from deinplace.syntax.spelling import last_name, names_in, shape_of
from deinplace.transforms.editing.sites import Subject

Sum = Counter[str]
"""Coefficients by term. The constant's term is empty."""
ONE: Sum = Counter({"": 1})


def same(first: Sum, second: Sum) -> bool:
    return not any(plus(first, second, -1).values())


def plus(first: Sum, second: Sum, times: int = 1) -> Sum:
    return Counter({term: first[term] + times * second[term] for term in {*first, *second}})


def constant(total: Sum) -> int | None:
    return None if any(count for term, count in total.items() if term) else total[""]


class ScopeBindings(Bindings):
    """The bindings of one function, with what the facts tell of the sizes and dtypes behind its variables."""

    def __init__(self, subject: Subject, scope: ast.AST) -> None:
        super().__init__(scope)
        self.subject = subject

    @staticmethod
    def around(subject: Subject, node: ast.AST) -> ScopeBindings:
        return _bindings(subject, subject.scope_of(node))

    def parameters_behind(self, root: ast.expr) -> set[str]:
        """Returns the parameters whose tensors an expression is computed from, looking through variables."""
        seen: set[str] = set()
        pending = [root]
        while pending:
            names = (node for node in ast.walk(pending.pop()) if isinstance(node, ast.Name))
            for name in {node.id for node in names if self._gives_dtype(node)} - seen:
                seen.add(name)
                pending += filter(None, map(self.value_at, self.stores.get(name, ())))
        return seen & self.parameters

    def _gives_dtype(self, node: ast.Name) -> bool:
        use = last_name(self.parents.get(node, node))
        return self.subject.value(node).maybe_tensor or use.endswith("_like") or use.startswith("new_")

    def unpacked_size(self, name: str) -> tuple[ast.Name, int] | None:
        """Returns `x` and 1, if the name is only bound by `_, name, _ = x.shape`."""
        if not (store := self.only_store(name)):
            return None
        match self.parents[store], self.parents.get(self.parents[store]):
            case ast.Tuple(targets), ast.Assign(value=value) if isinstance(tensor := shape_of(value), ast.Name):
                return None if any(isinstance(t, ast.Starred) for t in targets) else (tensor, targets.index(store))
        return None

    def size(self, tensor: ast.expr, dim: int) -> Sum:
        return Counter({f"{self._term(tensor)}#{dim}": 1})

    def sum(self, node: ast.expr) -> Sum:
        match node:
            case ast.Constant(int(number)):
                return Counter({"": number})
            case ast.UnaryOp(ast.USub(), operand):
                return plus(Counter(), self.sum(operand), -1)
            case ast.BinOp(left, ast.Add() | ast.Sub() as op, right):
                return plus(self.sum(left), self.sum(right), 1 if isinstance(op, ast.Add) else -1)
            case ast.BinOp(left, ast.Mult(), right):
                return product(self.sum(left), self.sum(right))
            case ast.Call(ast.Name("len"), [tensor]):
                return self.size(tensor, 0)
            case ast.Call(ast.Attribute(tensor, "size"), [dim]) | ast.Subscript(
                ast.Attribute(tensor, "shape"), dim
            ) if (index := constant(self.sum(dim))) is not None:
                return self.size(tensor, index)
            case ast.Name(name) if size := self.unpacked_size(name):
                return self.size(*size)
            case ast.Name() if (value := self.value_for(node)) and self._is_settled(node.id, value):
                return self.sum(value)
        return Counter({self._term(node): 1})

    def value_for(self, use: ast.Name) -> ast.expr | None:
        """Returns a variable's only value, unless a loop may skip its binding and keep that of an earlier step."""
        if not (value := self.only_value(use.id)):
            return None
        may_be_skipped = False
        for outer in self.subject.ancestors(self.subject.statement_of(value)):
            if may_be_skipped and isinstance(outer, LOOPS):
                return None
            if isinstance(outer, ast.stmt) and not isinstance(outer, ast.With):
                may_be_skipped |= not outer.lineno <= use.lineno <= (outer.end_lineno or 0)
        return value

    def _is_settled(self, name: str, value: ast.expr) -> bool:
        names = names_in(value)
        earlier = self.stores[name][0].lineno
        is_acyclic = all(
            store.lineno < earlier for other in names if self.only_value(other) for store in self.stores[other]
        )
        return is_acyclic and self.subject.is_pure(value)

    def _term(self, node: ast.expr) -> str:
        """Returns the expression's text, and the latest bindings of its names, so that a rebound name differs."""
        names = sorted(names_in(node))
        lines = [self._latest_binding(name, node.lineno) for name in names]
        return f"{ast.unparse(node)}@{lines}" if self.subject.is_pure(node) else f"@{id(node)}"

    def _latest_binding(self, name: str, line: int) -> int:
        """Returns the line of the last binding before a line, or of a loop around it that binds the name further on."""
        stores = self.stores.get(name, ())
        later = (self.subject.ancestors(store) for store in stores if store.lineno >= line)
        loops = (each for around in later for each in around if isinstance(each, LOOPS) and each.body[0].lineno <= line)
        return max((each.lineno for each in (*stores, *loops) if each.lineno < line), default=0)


def product(first: Sum, second: Sum) -> Sum:
    result: Sum = Counter()
    for left, count in first.items():
        for right, times in second.items():
            result["\n".join(sorted(filter(None, (*left.split("\n"), *right.split("\n")))))] += count * times
    return result


@lru_cache(maxsize=4)
def _bindings(subject: Subject, scope: ast.AST) -> ScopeBindings:
    return ScopeBindings(subject, scope)
