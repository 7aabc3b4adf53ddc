"""What a watched run showed of one file."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import TypeVar

from deinplace.legacy.old_file import OldFile
from deinplace.records.places import Position
from deinplace.records.watching import Seen, WatchedRun
from deinplace.syntax.trees import BLOCK_FIELDS, position_of, statements

Node = TypeVar("Node", bound=ast.expr)
_NOT_EVALUATED = Seen("")
_UNWATCHED = (ast.Constant, ast.Slice, ast.Starred, ast.Lambda, ast.GeneratorExp, ast.Dict, ast.JoinedStr, ast.BoolOp)


class Witness:
    """The values of a file's expressions, and the operation in which the run ended, if that is here."""

    def __init__(self, file: OldFile, run: WatchedRun) -> None:
        self.error, self.raised_by = run.error, run.raised_by
        self._sightings = run.sightings.get(file.code.path, {})
        place = run.raised_at
        line = place.line if place and place.path == file.code.path else 0
        found = (node for node in statements(file.code.tree.body, nested=True) if isinstance(node, ast.stmt))
        self.statements = [node for node in found if line in header_lines(node)]
        """Those on the line that raised."""

    def latest(self, node: ast.expr) -> Seen:
        if isinstance(node, ast.Constant):
            return Seen(type(node.value).__name__)
        found = self._sightings.get(Position(*position_of(node)))
        return found.latest if found else _NOT_EVALUATED

    def every(self, node: ast.expr) -> tuple[Seen, ...]:
        if isinstance(node, ast.Constant):
            return (self.latest(node),)
        found = self._sightings.get(Position(*position_of(node)))
        return found.every if found else ()

    def expressions(self) -> Iterator[ast.expr]:
        """Yields those of the statements that raised, without those of their blocks."""
        for statement in self.statements:
            yield from (node for part in _header(statement) for node in ast.walk(part) if isinstance(node, ast.expr))

    def unfinished(self, kind: type[Node]) -> Iterator[Node]:
        """Yields the operations whose operands were evaluated last, and that gave no value."""
        callees = {node.func for node in self.expressions() if isinstance(node, ast.Call)}  # they are not watched
        for node in self.expressions():
            if (
                isinstance(node, kind)
                and node not in callees
                and isinstance(getattr(node, "ctx", ast.Load()), ast.Load)
            ):
                operands = [each for each in self._operands(node) if not isinstance(each, _UNWATCHED)]
                if operands and all(self._moment(each) > self._moment(node) for each in operands):
                    yield node

    def calls(self, *names: str) -> Iterator[tuple[ast.Call, list[ast.expr]]]:
        """Yields the unfinished calls of such a name, with their receivers and positional arguments."""
        for call in self.unfinished(ast.Call):
            if isinstance(call.func, ast.Attribute) and call.func.attr in names:
                is_method = self.latest(call.func.value).kind != "module"
                yield call, [call.func.value, *call.args] if is_method else call.args
            elif getattr(call.func, "id", "") in names:
                yield call, call.args

    def _moment(self, node: ast.expr) -> int:
        found = self._sightings.get(Position(*position_of(node)))
        return found.moment if found else 0

    def _operands(self, node: ast.expr) -> list[ast.expr]:
        if isinstance(node, ast.Call):
            receiver = [node.func.value] if isinstance(node.func, ast.Attribute) else []
            lacks_method = self.error.startswith("AttributeError") and receiver
            return receiver if lacks_method else [*receiver, *node.args, *(each.value for each in node.keywords)]
        if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Tuple):
            return [node.value]
        return [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]


def _header(statement: ast.stmt) -> list[ast.AST]:
    inner = {id(each) for field in BLOCK_FIELDS for each in getattr(statement, field, ())}
    return [child for child in ast.iter_child_nodes(statement) if id(child) not in inner]


def header_lines(statement: ast.stmt) -> range:
    """Returns the lines of a statement, without those of its blocks."""
    ends = [getattr(node, "end_lineno", 0) or 0 for part in _header(statement) for node in ast.walk(part)]
    last = max([statement.lineno, *ends]) if hasattr(statement, "body") else statement.end_lineno or 0
    return range(statement.lineno, last + 1)
