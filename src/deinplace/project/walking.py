"""Which project a path belongs to, and which files a folder holds."""

from __future__ import annotations

import os
from pathlib import Path

SUFFIXES = (".py", ".ipynb")
_INSTALLED = ("site-packages", "dist-packages")
_SKIPPED = {"__pycache__", "node_modules", *_INSTALLED}


def find_root(path: Path) -> Path:
    """The nearest folder with `pyproject.toml` or `.git`; else the outermost package, or the folder itself."""
    folder = path if os.path.isdir(path) else path.parent
    for above in (folder, *folder.parents):
        if above.name in _INSTALLED:
            break
        if os.path.exists(above / "pyproject.toml") or os.path.exists(above / ".git"):
            return above
    while folder.parent != folder and os.path.isfile(folder.parent / "__init__.py"):
        folder = folder.parent
    return folder


def find_repository(folder: Path) -> Path | None:
    """The top of the git working tree that holds a folder."""
    return next((above for above in (folder, *folder.parents) if os.path.exists(above / ".git")), None)


def walk(folder: Path, *, outer_ignores: bool = True) -> list[Path]:
    """The Python files and notebooks below a folder. Links, hidden and ignored files and environments are left out."""
    import rignore

    in_repository = find_repository(folder) is not None
    entries = rignore.walk(
        folder,
        ignore_hidden=True,
        require_git=in_repository,  # so that rules from above the repository do not count
        read_parents_ignores=in_repository and outer_ignores,
        should_exclude_entry=_is_skipped,
    )
    return sorted(path for path in entries if path.suffix in SUFFIXES and path.is_file())


def _is_skipped(path: Path) -> bool:
    if not os.path.isdir(path):
        return path.suffix not in SUFFIXES or os.path.islink(path)
    is_environment = os.path.exists(path / "pyvenv.cfg") or os.path.exists(path / "conda-meta")
    return is_environment or path.name in _SKIPPED or not os.access(path, os.R_OK | os.X_OK)
