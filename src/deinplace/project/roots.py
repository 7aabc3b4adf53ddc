"""Finds the project, and the git repository, that a path belongs to."""

from __future__ import annotations

import os
from pathlib import Path

INSTALLED = ("site-packages", "dist-packages")


def find_root(path: Path) -> Path:
    """The nearest folder with `pyproject.toml` or `.git`; else the outermost package, or the folder itself."""
    folder = path if os.path.isdir(path) else path.parent
    for above in (folder, *folder.parents):
        if above.name in INSTALLED:
            break
        if os.path.exists(above / "pyproject.toml") or os.path.exists(above / ".git"):
            return above
    while folder.parent != folder and os.path.isfile(folder.parent / "__init__.py"):
        folder = folder.parent
    return folder


def find_repository(folder: Path) -> Path | None:
    """The top of the git working tree that holds a folder."""
    return next(iter(repositories(folder)), None)


def repositories(folder: Path) -> list[Path]:
    """The tops of all git working trees that hold a folder, innermost first."""
    return [above for above in (folder, *folder.parents) if os.path.exists(above / ".git")]
