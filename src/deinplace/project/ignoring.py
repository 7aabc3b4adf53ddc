"""Tells which files and folders are ignored. Git decides where it can, and elsewhere the `.gitignore` files do."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from deinplace.project import git
from deinplace.project.errors import InputError
from deinplace.project.roots import find_repository, find_root

IsIgnored = Callable[[Path, bool], bool]
"""Takes a path whose folder is not ignored, and whether it is a folder."""


def ignores_below(folder: Path) -> IsIgnored:
    """Returns the test for what lies below a folder. If that is itself ignored, only its own patterns count."""
    repository = find_repository(folder)
    if repository and folder != repository and git.has_ignored_name(folder):
        return _Patterns(folder).is_ignored
    if repository:
        with suppress(InputError):  # there is no git, or it does not trust the repository's owner
            ignored = git.ignored_below(folder)
            return lambda path, is_folder: path in ignored
    patterns = _Patterns(top := repository or find_root(folder))
    between = (each for each in (folder, *folder.parents) if top in each.parents)
    return (_Patterns(folder) if any(patterns.is_ignored(each, True) for each in between) else patterns).is_ignored


class _Patterns:
    """The ignore files at and below a folder."""

    def __init__(self, top: Path) -> None:
        self._top = top
        self._in = cache(self._read_folder)

    def is_ignored(self, path: Path, is_folder: bool) -> bool:
        """The last pattern that matches decides, in the innermost file that has one."""
        for folder in path.parents:
            for pattern in reversed(self._in(folder)):
                if (verdict := pattern(path.relative_to(folder).as_posix(), is_folder)) is not None:
                    return verdict
            if folder == self._top:
                break
        return False

    def _read_folder(self, folder: Path) -> list[Callable[[str, bool], bool | None]]:
        files = [folder / ".git" / "info" / "exclude"] * (folder == self._top) + [folder / ".gitignore"]
        return [pattern for file in files for line in _lines(file) if (pattern := _pattern(line))]


def _lines(file: Path) -> list[str]:
    try:
        return file.read_text(encoding="utf-8-sig", errors="surrogateescape").split("\n")
    except OSError:  # as in git, a file that cannot be read ignores nothing
        return []


def _pattern(line: str) -> Callable[[str, bool], bool | None] | None:
    """Returns what a line says of a path: that it is ignored, that it is not, or nothing.

    pathspec's patterns also match all that lies below a match, which is wrong once a later line has let a folder back
    in. So the line is made to match a marker that is put at the path's end.
    """
    from pathspec import GitIgnoreSpec

    line = re.sub(r"(?<!\\) +$", "", line)
    is_negated, only_folders = line.startswith("!"), line.endswith("/")
    glob = line.removeprefix("!").removesuffix("/")
    if not glob or line.startswith("#") or glob.endswith("\\"):
        return None
    glob = re.sub(r"/\*\*$", "/**/*", f"/{glob.removeprefix('/')}") if "/" in glob else f"/**/{glob}"
    try:
        spec = GitIgnoreSpec.from_lines([f"{glob}/\0"], backend="simple")
    except (ValueError, re.error):  # git, too, passes over a malformed pattern
        return None
    return lambda path, is_folder: (
        not is_negated if (is_folder or not only_folders) and spec.match_file(f"{path}/\0") else None
    )
