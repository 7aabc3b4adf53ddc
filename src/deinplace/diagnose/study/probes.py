"""Watches the values of the expressions on some lines, to learn which of them could take a `.clone()`."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from torch import Tensor

from deinplace.diagnose.study.measuring import untraced
from deinplace.diagnose.writes import memory_key
from deinplace.records.cures import Expression, Findings, Part
from deinplace.records.faults import SourceLine
from deinplace.records.places import Position

PROBE = "__deinplace_probe__"
_PROBED = (ast.Call, ast.Name, ast.Attribute, ast.Subscript, ast.BinOp, ast.UnaryOp, ast.IfExp)
_UNPROBED_FIELDS = ("annotation", "returns", "decorator_list", "pattern", "func", "bases")


class _Seen(NamedTuple):
    tensor: Tensor
    memory: int
    version: int


class Probes:
    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._expressions: list[Expression] = []
        self._operands: dict[Expression, list[Expression]] = {}
        self._latest: dict[Expression, _Seen] = {}
        """In the order in which they were last evaluated."""
        self._last: Expression | None = None
        self._other: set[Expression] = set()
        self._results: dict[Expression, set[int]] = {}
        vars(builtins)[PROBE] = self._note

    def instrumented(self, path: str, tree: ast.Module, lines: Collection[int]) -> ast.Module:
        """Wraps a probe around each expression that starts on one of some lines. All positions stay as they are."""
        nodes = [node for node in ast.walk(tree) if getattr(node, "lineno", None) in lines]
        for node in nodes:
            if isinstance(node, ast.expr | ast.AugAssign):
                self._operands[_expression(path, node)] = [_expression(path, each) for each in _operands(node)]
        for parent in list(ast.walk(tree)):
            if not isinstance(parent, ast.pattern):
                self._wrap_children(path, parent, lines)
        return tree

    def sources(self, save: SourceLine, memory: int) -> set[Part]:
        """Returns the operands in which an operation has just saved a tensor, or else that operation itself."""
        if (operation := self._running(save)) is None:
            return set()
        seen = (each for each in self._operands[operation] if each in self._latest)
        holding = [each for each in seen if self._latest[each].memory == memory]
        return {Part(operation, each) for each in holding or [operation]}

    def _running(self, save: SourceLine) -> Expression | None:
        """Returns the operation at a place. Python 3.10 gives no columns: there it has just had its last operand."""
        here = (each for each in self._operands if each.path == save.path)
        if save.position is None:
            around = (each for each in here if each.position[0] <= save.line <= each.position[2])
            return next((each for each in around if self._last in self._operands[each]), None)
        # Python may start a method call's position at the method's name.
        ending = (each for each in here if each.position[2:] == save.position[2:])
        return max((each for each in ending if each.position[:2] <= save.position[:2]), default=None)

    def gave(self, expression: Expression, memory: int) -> bool:
        """Whether an expression has ever given a tensor in some memory."""
        return memory in self._results.get(expression, ())

    def holders(self, memory: int) -> list[tuple[Expression, Tensor]]:
        """Returns the expressions whose latest value lies in some memory, earliest first."""
        return [(expression, seen.tensor) for expression, seen in self._latest.items() if seen.memory == memory]

    def _wrap_children(self, path: str, parent: ast.AST, lines: Collection[int]) -> None:
        def wrapped(node: Any) -> Any:
            is_read = isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
            if not (isinstance(node, _PROBED) and is_read and node.lineno in lines):
                return node
            self._expressions.append(_expression(path, node))
            name, number = ast.Name(PROBE, ast.Load()), ast.Constant(len(self._expressions) - 1)
            call = ast.Call(ast.copy_location(name, node), [ast.copy_location(number, node), node], [])
            return ast.copy_location(call, node)

        for field, value in ast.iter_fields(parent):
            if field not in _UNPROBED_FIELDS:
                setattr(parent, field, list(map(wrapped, value)) if isinstance(value, list) else wrapped(value))

    def _note(self, number: int, value: Any) -> Any:
        expression = self._last = self._expressions[number]
        self._latest.pop(expression, None)
        with untraced():
            items = value if type(value) in (tuple, list) else [value]
            results = [_seen(item) for item in items if issubclass(type(item), Tensor)]
            self._note_entanglement(expression, {result.memory for result in results})
        if issubclass(type(value), Tensor):
            self._latest[expression] = results[0]
            self._results.setdefault(expression, set()).add(results[0].memory)
        else:
            self._other.add(expression)
        (self._findings.tensors.discard if expression in self._other else self._findings.tensors.add)(expression)
        return value

    def _note_entanglement(self, operation: Expression, results: set[int]) -> None:
        for operand in self._operands.get(operation, ()):
            if seen := self._latest.get(operand):
                if seen.memory in results:
                    self._findings.entangled |= {Part(operation, operand), Part(operation, operation)}
                elif _seen(seen.tensor).version != seen.version:
                    self._findings.entangled.add(Part(operation, operand))


def _seen(tensor: Tensor) -> _Seen:
    return _Seen(tensor, memory_key(tensor), 0 if tensor.is_inference() else tensor._version)


def _expression(path: str, node: ast.expr | ast.stmt) -> Expression:
    return Expression(path, Position(node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0))


def _operands(node: ast.AST) -> Iterator[ast.expr]:
    parts: list[ast.expr] = []
    match node:
        case ast.Call():
            receiver = [node.func.value] if isinstance(node.func, ast.Attribute) else []
            parts = [*receiver, *node.args, *(keyword.value for keyword in node.keywords)]
        case ast.BinOp():
            parts = [node.left, node.right]
        case ast.Subscript():
            parts = [node.value, node.slice] if isinstance(node.ctx, ast.Load) else [node.slice]
        case ast.AugAssign():
            parts = [node.value]
    for part in parts:
        parts += part.elts if isinstance(part, ast.Tuple | ast.List) else ()
        yield part
