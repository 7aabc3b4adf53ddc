"""Puts probes around a module's expressions and before its statements. It is loaded by path, beside `child.py`."""

from __future__ import annotations

import ast
import builtins
import itertools
from collections import defaultdict
from typing import Any

import torch

_NOTE, _BEGIN = "__deinplace_note__", "__deinplace_begin__"
_PROBED = (ast.Name, ast.Attribute, ast.Call, ast.Subscript, ast.BinOp, ast.UnaryOp, ast.Compare, ast.IfExp)
_COLLECTIONS = (ast.List, ast.Tuple, ast.ListComp)
_SKIPPED_FIELDS = ("annotation", "returns", "decorator_list", "pattern", "type_params")
_ITEMS_SEEN = 64
Description = tuple[str, str, tuple[int, ...], bool, tuple[Any, ...]]
"""The fields of a `Seen`."""


class Probes:
    def __init__(self) -> None:
        self.lines: dict[str, set[int]] = defaultdict(set)
        self._places: list[tuple[str, tuple[int | None, ...]]] = []
        self._latest: dict[int, tuple[int, Description]] = {}
        self._every: dict[int, dict[object, Description]] = defaultdict(dict)
        self._clock = itertools.count(1)
        vars(builtins).update({_NOTE: self._note, _BEGIN: lambda path, line: self.lines[path].add(line)})

    def sightings(self) -> list[tuple[Any, ...]]:
        latest = list(self._latest.items())
        return [(*self._places[number], *last, list(self._every[number].values())) for number, last in latest]

    def instrumented(self, path: str, tree: ast.Module) -> ast.Module:
        """Adds the probes to a tree. All positions stay as they are."""
        pending: list[ast.AST] = [tree]
        while pending:
            node = pending.pop()
            for field, value in ast.iter_fields(node):
                children = value if isinstance(value, list) else [value]
                if field in _SKIPPED_FIELDS or not any(isinstance(child, ast.AST) for child in children):
                    continue
                pending += (child for child in children if isinstance(child, ast.AST))
                if isinstance(children[0], ast.stmt):
                    setattr(node, field, [new for child in children for new in self._announced(path, child)])
                elif field != "func" and not (field == "slice" and isinstance(value, ast.Tuple)):
                    probed = [self._probed(path, child) for child in children]
                    setattr(node, field, probed if isinstance(value, list) else probed[0])
        return ast.fix_missing_locations(tree)

    def _announced(self, path: str, statement: ast.stmt) -> list[ast.stmt]:
        is_text = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
        if is_text or getattr(statement, "module", "") == "__future__":
            return [statement]
        calls = [_call(_BEGIN, ast.Constant(path), ast.Constant(statement.lineno))]
        if isinstance(statement, ast.AugAssign) and isinstance(target := statement.target, ast.Name):
            calls.append(self._probed(path, ast.copy_location(ast.Name(target.id, ast.Load()), target)))
        return [*(ast.copy_location(ast.Expr(call), statement) for call in calls), statement]

    def _probed(self, path: str, node: Any) -> Any:
        if not isinstance(node, _PROBED + _COLLECTIONS) or not isinstance(getattr(node, "ctx", ast.Load()), ast.Load):
            return node
        self._places.append((path, (node.lineno, node.col_offset, node.end_lineno, node.end_col_offset)))
        return ast.copy_location(_call(_NOTE, ast.Constant(len(self._places) - 1), node), node)

    def _note(self, number: int, value: Any) -> Any:
        kind, dtype, shape, _, items = description = _described(value)
        self._latest[number] = next(self._clock), description
        self._every[number][kind, dtype, len(shape), len(items)] = description
        return value


def _call(name: str, *arguments: ast.expr) -> ast.expr:
    return ast.Call(ast.Name(name, ast.Load()), list(arguments), [])


def _described(value: Any) -> Description:
    kind = type(value)
    if kind is int:
        return "int", "" if value else "zero", (), False, ()
    if issubclass(kind, torch.Tensor) and not value.is_nested:
        return "tensor", str(value.dtype).removeprefix("torch."), tuple(value.shape), value.requires_grad, ()
    if (kind is list or kind is tuple) and value and issubclass(type(value[0]), torch.Tensor):
        ends = (*value[:_ITEMS_SEEN], value[-1])
        ranks = {item.dim(): item for item in ends if issubclass(type(item), torch.Tensor) and item.numel()}
        return kind.__name__, "", (), False, tuple(map(_described, ranks.values()))
    if kind.__module__ == "numpy" and hasattr(kind, "shape") and hasattr(kind, "dtype"):
        return "array", value.dtype.name, value.shape, False, ()
    return kind.__name__, str(id(value)) if kind.__name__.startswith("BatchNorm") else "", (), False, ()
