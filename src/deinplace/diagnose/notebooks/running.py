"""Runs a notebook's cells in the traced process, one after another, as a kernel would."""

from __future__ import annotations

import builtins
import linecache
import os
import pickle
import re
import runpy
import shlex
import sys
from contextlib import suppress
from functools import cache
from importlib.machinery import SourceFileLoader
from pathlib import Path
from traceback import FrameSummary
from types import ModuleType

from deinplace.diagnose.protocol import CELLS, FOLDER, Cells


@cache
def cells() -> Cells | None:
    """Returns the cells that the command has left, or None if it runs no notebook."""
    file = Path(os.environ[FOLDER], CELLS)
    return pickle.loads(file.read_bytes()) if file.exists() else None


def run(command: list[str]) -> None:
    notebook, path = cells(), os.path.realpath(command[0])
    assert notebook is not None
    sys.argv = command
    sys.path.insert(0, "")
    os.chdir(os.path.dirname(path))
    os.environ["MPLBACKEND"] = "agg"  # No figure may wait for its window to be closed.
    linecache.cache[path] = (0, None, notebook.lines, path)
    vars(builtins).update(display=_display, get_ipython=lambda: None, __magic__=_magic)
    names = vars(module := ModuleType("__main__"))
    names.update({"__file__": path} if notebook.names_its_file else {}, __builtins__=builtins)
    sys.modules["__main__"] = module
    for cell in notebook.to_run:
        text = "\n" * cell.lines.start + "".join(notebook.lines[index] for index in cell.lines)
        try:
            exec(SourceFileLoader("__main__", path).source_to_code(text, path), names)  # An experiment adds probes.
        except Exception as error:
            if isinstance(error, SyntaxError) and error.filename == path and error.lineno:
                at = by_cell(FrameSummary(path, error.lineno, ""))
                error.filename, error.lineno, error.end_lineno = at.filename, at.lineno, None
                error.text = notebook.lines[cell.lines.start + (at.lineno or 1) - 1]
            if not cell.may_fail:
                raise
            print(f"Going on after {type(error).__name__} in cell {cell.number}: {error}", file=sys.stderr)


def by_cell(frame: FrameSummary) -> FrameSummary:
    """Returns a traceback's entry, named by cell if it lies in the notebook."""
    notebook = cells() if frame.filename.lower().endswith(".ipynb") else None
    for cell in notebook.to_run if notebook else ():
        if frame.lineno and frame.lineno - 1 in cell.lines:
            name = f"{frame.filename}:cell {cell.number}"
            return FrameSummary(name, frame.lineno - cell.lines.start, frame.name, line=frame.line)
    return frame


def _display(*values: object, **options: object) -> None:
    print(*values, sep="\n")


def _magic(name: str, text: str) -> None:
    if name == "cd":
        with suppress(OSError):  # IPython goes on too
            os.chdir(os.path.expanduser(text.removeprefix("-q ").strip(" '\"")))
    elif name == "run":
        script = next(word for word in shlex.split(text) if not word.startswith("-"))
        names = vars(sys.modules["__main__"])
        defined = runpy.run_path(script if os.path.exists(script) else f"{script}.py", names, "__main__")
        names.update((key, value) for key, value in defined.items() if not key.startswith("__"))
    elif setting := re.fullmatch(r"(\w+)\s*[=\s]\s*(.*)", text):
        os.environ[setting[1]] = setting[2]
