"""The project's files as parsed modules, of which the most recently used are kept."""

from __future__ import annotations

from pathlib import Path

from deinplace.project import Project
from deinplace.symbols.definitions import Module

CHARACTERS_KEPT = 10 << 20


class Modules:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._parsed: dict[Path, Module | None] = {}
        self._size = 0

    def get(self, path: Path, judged: Module | None = None) -> Module | None:
        """Returns a file's module, or None if it does not parse. The `judged` one stands for its own file."""
        if judged and path == judged.path:
            return judged
        if path not in self._parsed:
            code = self._project.code(path)
            self._parsed[path] = Module(code) if code else None
            self._size += len(code.text) if code else 0
        self._parsed[path] = self._parsed.pop(path)  # now the most recently used
        return self._parsed[path]

    def borrow(self, path: Path) -> Module | None:
        """Returns a module for one look at it. A search of many files then keeps no more than there is room for."""
        if path in self._parsed or self._size < CHARACTERS_KEPT:
            return self.get(path)
        code = self._project.code(path)
        return Module(code) if code else None

    def drop_oldest(self) -> bool:
        """Forgets the least recently used modules if there are too many, and says whether it did."""
        if self._size <= CHARACTERS_KEPT:
            return False
        while self._size > CHARACTERS_KEPT // 2:
            module = self._parsed.pop(next(iter(self._parsed)))
            self._size -= len(module.code.text) if module else 0
        return True
