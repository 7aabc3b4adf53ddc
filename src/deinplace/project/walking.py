"""Lists the Python files and notebooks in a folder."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

from deinplace.project.ignoring import ignores_below
from deinplace.project.roots import INSTALLED

SUFFIXES = (".py", ".ipynb")
_SKIPPED = {"__pycache__", "node_modules", *INSTALLED}
_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}


def walk(folder: Path, on_unreadable: Callable[[Path, OSError], None] = lambda path, error: None) -> list[Path]:
    """Returns the Python files and notebooks below a folder, without links, hidden or ignored files and environments.

    A folder that is itself ignored is searched all the same. `on_unreadable` gets each folder that cannot be listed.
    """
    pending = [(folder, ignores_below(folder))]
    files = []
    while pending:
        current, is_ignored = pending.pop()
        try:
            entries = {entry.name: entry for entry in os.scandir(current)}
        except OSError as error:
            on_unreadable(current, error)
            continue
        if current != folder and entries.keys() & _ENVIRONMENT_MARKS:
            continue
        if current != folder and ".git" in entries:  # the outer repository's patterns end here
            is_ignored = ignores_below(current)
        for name, entry in entries.items():
            if name.startswith(".") or name in _SKIPPED:
                continue
            if entry.is_dir(follow_symlinks=False):
                if not is_ignored(current / name, True):
                    pending.append((current / name, is_ignored))
            elif (
                name.lower().endswith(SUFFIXES)
                and entry.is_file(follow_symlinks=False)
                and not is_ignored(current / name, False)
            ):
                files.append(current / name)
    return sorted(files)
