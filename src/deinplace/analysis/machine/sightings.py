"""What the interpreter notices about how the judged file is used, and what the driver asks it to look out for."""

from __future__ import annotations

import ast
from pathlib import Path

from deinplace.analysis.domain import sketches
from deinplace.analysis.domain.sketches import thaw
from deinplace.analysis.domain.values import (
    NOTHING,
    OPAQUE,
    TENSOR,
    Sketch,
    Value,
)
from deinplace.analysis.machine.memo import Memo
from deinplace.symbols.definitions import Class, Function, Module
from deinplace.torchfacts.tables import GradMode


class Sightings:
    def __init__(self, memo: Memo) -> None:
        self._memo = memo
        self.callers: dict[Function, set[tuple[Function | None, GradMode]]] = {}
        """Who calls each function, and in which gradient mode. None stands for top-level code."""
        self.resolved = memo.work.resolved
        """For each callee and attribute that was evaluated, whether it was always known what it belongs to."""
        self.given_layers: set[Function | Class] = set()
        """The judged file's functions and classes that call a layer which their user supplies."""
        self.vmapped: set[Function] = set()
        self._watching: set[Path] = set()
        self._watched_fields: dict[str, Sketch] = {}
        self._exercised: set[Sketch] = set()

    def note_use(self, node: ast.expr, owner: Value) -> None:
        self._memo.work.note_use(node, not owner.has(OPAQUE, TENSOR))

    def is_first_escape(self, sketch: Sketch) -> bool:
        """Whether a value holds one of the judged file's flags, and has not gone to unseen code before."""
        if sketch in self._exercised or not sketches.judged_flags(sketch):
            return False
        self._exercised.add(sketch)
        return True

    def watch(self, name: str, sketch: Sketch, files: set[Path]) -> None:
        """Takes an object of unknown type in some files to have this field, which holds a flag."""
        self._watched_fields[name] = self._watched_fields.get(name, sketches.EMPTY).merged(sketch)
        self._watching |= files
        self._memo.avoided.add(name)

    def watched(self, module: Module, name: str) -> Value:
        """Returns the watched field of that name, if there is one for this file."""
        self._memo.note(name)  # a shared result serves no file that watches this name
        is_watched = name in self._watched_fields and module.path in self._watching
        return thaw(self._watched_fields[name], None) if is_watched else NOTHING
