"""Tells which files of a project have changed since a run began."""

from __future__ import annotations

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from deinplace.project.notebook import MAX_NOTEBOOK_BYTES
from deinplace.project.walking import walk

_IMPORTING_LINE = re.compile(r"^.*import(?:\s*\([^)]*|(?:.*\\\r?\n)*.*)", re.MULTILINE)


def stamp(path: Path) -> tuple[int, ...]:
    """Returns a file's times, size and inode. They differ after any write, even one that was undone."""
    try:
        status = path.stat()
    except OSError:
        return ()
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino


def checksum(path: Path) -> bytes:
    return hashlib.sha256(_contents(path)).digest()


class _Seen(NamedTuple):
    stamp: tuple[int, ...]
    checksum: bytes


class Snapshot:
    """The stamp and the checksum of each file, as they were when it was made."""

    def __init__(self, root: Path, files: Iterable[Path], *, counts_new_files: bool) -> None:
        self._root, self._counts_new_files = root, counts_new_files
        self._files = {path: _Seen(stamp(path), checksum(path)) for path in sorted(files)}
        self.misread: frozenset[Path] = frozenset()
        """Files that this process may have seen with other contents."""

    def __contains__(self, path: Path) -> bool:
        return path in self._files

    @property
    def digest(self) -> str:
        parts = (os.fsencode(path) + b"\0" + seen.checksum for path, seen in self._files.items())
        return hashlib.sha256(b"".join(parts)).hexdigest()

    @property
    def checksums(self) -> dict[Path, bytes]:
        return {path: seen.checksum for path, seen in self._files.items()}

    def note_read(self, path: Path, data: bytes) -> None:
        """Adds a file to `misread` if the bytes read from it are not those that it first held."""
        if path in self and self._is_touched(path) and hashlib.sha256(data).digest() != self._files[path].checksum:
            self.misread |= {path}

    def touched(self) -> list[Path]:
        """Returns the files that were written to, even if they now hold the same bytes."""
        return list(filter(self._is_touched, self._files))

    def altered(self, touched: Iterable[Path]) -> set[Path]:
        """Returns those of the files that now hold other bytes."""
        return {path for path in touched if checksum(path) != self._files[path].checksum}

    def affected(self, misread: Collection[Path]) -> dict[Path, Path]:
        """Maps each file whose edits may depend on a changed or misread file to that file."""
        changed = self.altered(self.touched()) | set(misread)
        if self._counts_new_files:
            changed |= set(walk(self._root)) - self._files.keys()
        return self.linked(changed)

    def linked(self, origins: Collection[Path]) -> dict[Path, Path]:
        """Maps each file that a chain of imports may join to one of `origins` to that origin."""
        return _linked(sorted(origins), {*origins, *self._files}) if origins else {}

    def _is_touched(self, path: Path) -> bool:
        return stamp(path) != self._files[path].stamp


def _linked(origins: list[Path], files: set[Path]) -> dict[Path, Path]:
    """Maps each file that a chain of imports, in either direction, may join to one of `origins` to that origin."""
    names = {
        path: {path.stem, path.parent.name} if path.with_name("__init__.py") in files else {path.stem} for path in files
    }
    modules = {name for own in names.values() for name in own}
    by_name: defaultdict[str, list[Path]] = defaultdict(list)
    for path in files:
        imports = " ".join(_IMPORTING_LINE.findall(_contents(path).decode(errors="replace")))
        names[path] = (names[path] | modules.intersection(re.findall(r"\w+", imports))) - {"__init__"}
        for name in names[path]:
            by_name[name].append(path)
    found = {path: path for path in origins}
    pending = list(origins)
    for path in pending:
        for other in (other for name in names[path] for other in by_name.pop(name, ())):
            if other not in found:
                found[other] = found[path]
                pending.append(other)
    return found


def _contents(path: Path) -> bytes:
    """Returns a file's bytes, up to the size limit. A file that is gone or unreadable counts as empty."""
    with suppress(OSError), path.open("rb") as file:
        return file.read(min(MAX_NOTEBOOK_BYTES, os.fstat(file.fileno()).st_size) + 1)
    return b""
