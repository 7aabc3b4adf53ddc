"""What the files around a given one mean for its runs: who may call it, and in which precisions."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from deinplace.symbols.concordance import File, Read
from deinplace.symbols.definitions import Module
from deinplace.symbols.index import Index
from deinplace.syntax.code import Code
from deinplace.syntax.words import Use
from deinplace.verify.worker.reading.syntax import DEFINITIONS

MOST_IMPORTERS = 4
PRECISIONS = {"bfloat16": ("bfloat16",), "float16": ("float16", "half"), "float64": ("float64", "double")}


class ProjectContext:
    """Answers these questions for the files of one project."""

    def __init__(self, index: Index) -> None:
        self._project, self._graph, self._surroundings = index.project, index.graph, index.surroundings
        self._concordance = index.concordance

    def nearest_importers(self, code: Code, overlay: Mapping[Path, str]) -> list[Path]:
        """Returns a few importers of a file, then theirs: those in its folder first, and the shortest first."""

        def defined_in(path: Path) -> list[str]:
            if path == code.path:
                return _definitions(code)
            return _definitions(Code.parse(path, overlay[path]) if path in overlay else self._project.code(path))

        def may_call(path: Path) -> bool:
            """Whether it is a module that calls anything. A package that only re-exports does not."""
            return bool(defined_in(path)) if path.name == "__init__.py" else path.suffix == ".py"

        def distance(path: Path) -> tuple[bool, int, Path]:
            return path.parent != code.path.parent, len(self._project.text(path) or ""), path

        found = [code.path]
        for current in found:
            if len(found) > MOST_IMPORTERS:
                break
            found += sorted(filter(may_call, self._importers(current, defined_in(current)) - {*found}), key=distance)
        return found[1 : MOST_IMPORTERS + 1]

    def precisions(self, code: Code) -> tuple[str, ...]:
        """Returns the floating types other than float32 that a file, or one that may run with it, names."""
        home = Module(code)

        def is_named(word: str) -> bool:
            return self._surroundings.has_reference(home, word, _is_attribute)

        return tuple(name for name, words in PRECISIONS.items() if any(map(is_named, words)))

    def uses_autocast(self, code: Code) -> bool:
        return self._surroundings.turns_on_autocast(Module(code))

    def _importers(self, path: Path, names: list[str]) -> set[Path]:
        """Returns the files that import this one, or one of its `names` from a package that passes it on."""
        graph, stem = self._graph, path.parent.name if path.stem == "__init__" else path.stem
        files = partial(self._concordance.files, _imported_words)
        found = {user for name in names for user in files(name) if graph.may_take(user, name, path)}
        for user in files(stem):
            self._concordance.note_outline(user)
            imported = (dotted for each in graph.imports(user) for dotted in (each.package, each.dotted))
            if any(dotted.rpartition(".")[2] == stem and graph.resolve(user, dotted) == path for dotted in imported):
                found.add(user)
        for user in found:
            self._concordance.note(Read(user))
        return found


def _is_attribute(use: Use) -> bool:
    return isinstance(use.node, ast.Attribute)


def _imported_words(file: File) -> list[str]:
    """Returns the last word of each dotted name that a file imports, or imports from."""
    return [dotted.rpartition(".")[2] for each in file.imports for dotted in (each.package, each.dotted)]


def _definitions(code: Code | None) -> list[str]:
    return [node.name for node in code.tree.body if isinstance(node, DEFINITIONS)] if code else []
