"""Which file of the project an import names."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from deinplace.project import Project


def resolve_import(project: Project, importer: Path, dotted: str) -> Path | None:
    """The module's file. The importer's own package or folder is searched first, then those above it."""
    name = dotted.lstrip(".")
    level = len(dotted) - len(name)
    folders = importer.parents[level - 1 : level] if level else _search_path(project, importer)
    for folder in folders:
        stem = folder.joinpath(*name.split("."))
        for path in (stem / "__init__.py", stem.with_name(f"{stem.name}.py")) if name else (folder / "__init__.py",):
            if project.is_file(path):
                return path
    return None


def _search_path(project: Project, importer: Path) -> Iterator[Path]:
    inside = [folder for folder in importer.parents if folder == project.root or project.root in folder.parents]
    packages = [folder for folder in inside if project.is_file(folder / "__init__.py")]
    yield from (folder for folder in inside if folder not in packages)
    yield project.root.parent if project.root in packages else project.root / "src"
    yield from packages  # a script inside a package, or Python 2's implicit relative import
