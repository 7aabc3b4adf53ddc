"""Reads and parses the files of a project on demand."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path

from deinplace.project.errors import InputError
from deinplace.project.notebook import MAX_NOTEBOOK_BYTES, Notebook, is_notebook
from deinplace.project.shelf import Shelf
from deinplace.project.snapshot import Snapshot
from deinplace.project.source import MAX_CODE_BYTES, Script, Source, parse
from deinplace.project.walking import walk
from deinplace.syntax.code import Code

# A tree takes about 30 times the memory of its text.
_PARSED_CHARACTERS_KEPT = 3 << 20


def decode(path: Path, data: bytes) -> Source:
    return Notebook(data) if is_notebook(path) else Script(data)


class Project:
    """The Python files and notebooks under `root`, the `named` ones, and unsaved contents in `overlay`.

    With `files` given, the folder is not searched. A `snapshot` is told of all that is read. All paths are absolute.
    """

    def __init__(
        self,
        root: Path,
        named: Iterable[Path] = (),
        overlay: Mapping[Path, bytes] | None = None,
        *,
        files: Iterable[Path] | None = None,
        snapshot: Snapshot | None = None,
    ) -> None:
        self.root, self._snapshot = root, snapshot
        self.overlay = dict(overlay or {})
        self._named = {*named, *self.overlay}
        self._found = None if files is None else list(files)
        self._parsed: dict[Path, Code] = {}
        self._parsed_characters = 0
        self.shelf: Shelf | None = None
        """Where to keep, for later runs, what follows from the text of its files."""

    @property
    def was_read_steadily(self) -> bool:
        """Whether each file that was read held what it did at the start."""
        return not (self._snapshot and self._snapshot.misread)

    @cached_property
    def files(self) -> Sequence[Path]:
        return sorted(self._members)

    def with_overlay(self, overlay: Mapping[Path, bytes]) -> Project:
        """Returns the same project with more unsaved contents."""
        return Project(self.root, overlay={**self.overlay, **overlay}, files=self._members, snapshot=self._snapshot)

    def is_file(self, path: Path) -> bool:
        return path in self._members

    def source(self, path: Path) -> Source:
        """Reads and decodes a file. Raises `InputError`."""
        return decode(path, self._read(path))

    def parsed(self, path: Path, source: Source) -> Code:
        """Parses a file's source, and keeps the most recently used trees. Raises `InputError`."""
        code = self._parsed.pop(path, None)
        self._parsed_characters -= len(code.text) if code else 0
        if code is None or code.text != source.text:
            code = parse(path, source)
        while self._parsed and self._parsed_characters > _PARSED_CHARACTERS_KEPT:
            self._parsed_characters -= len(self._parsed.pop(next(iter(self._parsed))).text)
        self._parsed[path] = code
        self._parsed_characters += len(code.text)
        return code

    def text(self, path: Path) -> str | None:
        """Returns a file's text, or None if it cannot be read or decoded."""
        try:
            return self.source(path).text
        except InputError:
            return None

    def code(self, path: Path) -> Code | None:
        """Returns a parsed file, or None if it cannot be read or parsed."""
        if path in self._parsed:
            self._parsed[path] = self._parsed.pop(path)  # now the most recently used
            return self._parsed[path]
        try:
            return self.parsed(path, self.source(path))
        except InputError:
            return None

    @cached_property
    def _members(self) -> frozenset[Path]:
        return frozenset([*self._named, *(walk(self.root) if self._found is None else self._found)])

    def _read(self, path: Path) -> bytes:
        if path in self.overlay:
            return self.overlay[path]
        limit = MAX_NOTEBOOK_BYTES if is_notebook(path) else MAX_CODE_BYTES
        data = b""
        try:
            with path.open("rb") as file:
                data = file.read(min(limit, os.fstat(file.fileno()).st_size) + 1)
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}") from error
        finally:
            if self._snapshot:
                self._snapshot.note_read(path, data)
        return data
