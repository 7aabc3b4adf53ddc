"""Makes a patch that `git apply` and `patch -p1` accept, in the files' own bytes, and one for people to read."""

from __future__ import annotations

import difflib
import io
import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from deinplace.project.notebook import Notebook, is_notebook
from deinplace.project.roots import find_root
from deinplace.records.results import FileChange, FileResult
from deinplace.report.cells import cell_name
from deinplace.report.colour import BOLD, CYAN, GREEN, RED, paint
from deinplace.report.wording import printable

_NEEDS_ESCAPE = re.compile(rb'[\x00-\x1f\x7f"\\]')


def patch(files: Iterable[FileResult], base: Path | None = None) -> bytes:
    """Returns the patch whose paths count from `base`, or by default from the `base_for` the changed files."""
    changes = {file.path: file.change for file in files if file.change}
    base = base or base_for(changes)
    return b"".join(line for path, change in changes.items() for line in _file_patch(path.relative_to(base), change))


def base_for(paths: Collection[Path]) -> Path:
    """Returns the working folder if it holds some real paths, and else the folder that holds their projects.

    Neither tool follows `..`, and a patch is applied in one place.
    """
    if all(path.is_relative_to(Path.cwd()) for path in paths):
        return Path.cwd()
    return Path(os.path.commonpath([find_root(path) for path in paths]))


def readable(files: Iterable[FileResult]) -> bytes:
    """Returns the patch with each notebook's edits by cell, as code. No tool can apply that part."""
    return b"".join(
        b"".join(_cell_patch(file.path, file.change)) if file.change and is_notebook(file.path) else patch([file])
        for file in files
    )


def coloured(patch: bytes) -> str:
    styles = {"--- ": BOLD, "+++ ": BOLD, "@@": CYAN, "-": RED, "+": GREEN, "": 0}
    return "".join(
        paint(line.rstrip("\r").expandtabs(), next(styles[start] for start in styles if line.startswith(start))) + "\n"
        for line in patch.decode(errors="replace").split("\n")[:-1]
    )


def _file_patch(path: Path, change: FileChange) -> Iterator[bytes]:
    name = os.fsencode(path.as_posix())
    old, new = io.BytesIO(change.old).readlines(), io.BytesIO(change.new).readlines()
    for line in difflib.diff_bytes(difflib.unified_diff, old, new, _header(b"a/" + name), _header(b"b/" + name)):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"


def _cell_patch(path: Path, change: FileChange) -> Iterator[bytes]:
    old, new = Notebook(change.old).cells, Notebook(change.new).cells
    for number, source in old.items():
        name = printable(cell_name(path, number))
        lines = difflib.unified_diff(source.split("\n"), new[number].split("\n"), name, name, lineterm="")
        yield from (f"{line}\n".encode(errors="backslashreplace") for line in lines)


def _header(name: bytes) -> bytes:
    if _NEEDS_ESCAPE.search(name):
        return b'"%s"' % _NEEDS_ESCAPE.sub(lambda match: b"\\%03o" % match[0][0], name)
    return name + b"\t" if b" " in name else name
