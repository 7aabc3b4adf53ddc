"""Replaces files, each atomically."""

from __future__ import annotations

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from deinplace.project.errors import InputError
from deinplace.records.results import FileChange


def replace_file(path: Path, old: bytes, new: bytes) -> None:
    """Writes `new` over a file that still holds `old`, and keeps its mode. Else raises `InputError`."""
    import safer

    try:
        if not os.access(path, os.W_OK) and path.exists():
            raise InputError("not written: the file is read-only")
        with safer.open(path, "wb", temp_file=True) as file:
            file.write(new)
            file.flush()
            if path.read_bytes() != old:
                raise InputError("not written: the file changed on disk during the run")
    except OSError as error:
        raise InputError(f"not written: {error.strerror or error}") from error


def replace_together(changes: Mapping[Path, FileChange]) -> None:
    """Makes all of some changes, or else takes back those made and raises `InputError` with the file's name."""
    with ExitStack() as undo:
        for path, change in changes.items():
            try:
                replace_file(path, change.old, change.new)
            except InputError as error:
                raise InputError(f"{Path(os.path.relpath(path)).as_posix()}: {error}") from error
            undo.callback(replace_file, path, change.new, change.old)
        undo.pop_all()
