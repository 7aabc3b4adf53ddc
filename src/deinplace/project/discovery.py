"""From the paths that the user names to the files to edit."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Sequence
from pathlib import Path

from deinplace.project.errors import InputError
from deinplace.project.walking import find_repository


def resolve_named(path: Path) -> Path:
    """The real path, so that a link's target is edited and a file named twice counts once."""
    try:
        mode = path.stat().st_mode
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}") from error
    if not (stat.S_ISREG(mode) or stat.S_ISDIR(mode)):
        raise InputError("not a file or a folder")
    return path.resolve()


def resolve_stand_in(path: Path) -> Path:
    """The file that a piece of text stands for, which need not exist."""
    if os.path.isdir(path):
        raise InputError("is a folder; name the file that the text stands for")
    return path.resolve()


def matcher(base: Path, patterns: Sequence[str]) -> Callable[[Path], bool]:
    """Tests paths against patterns, read as lines of a `.gitignore` in `base`."""
    if not patterns:
        return lambda path: False
    from pathspec import GitIgnoreSpec

    try:
        spec = GitIgnoreSpec.from_lines(pattern.removeprefix("./") for pattern in patterns)
    except ValueError as error:
        raise InputError(f"bad exclude pattern: {error}") from error
    return lambda path: spec.match_file(os.path.relpath(path, base))


def changed_since(folder: Path, ref: str) -> set[Path]:
    """The files that are new, or that differ from where the current branch left `ref`."""
    top = find_repository(folder)
    if top is None:
        raise InputError("--since needs a git repository")
    try:
        base = _git(top, "merge-base", "--", ref, "HEAD").strip()
    except InputError as error:
        raise InputError(f"--since {ref}: {error}") from error
    names = _git(top, "diff", "--name-only", "-z", base, "--")
    names += _git(top, "ls-files", "--others", "--exclude-standard", "-z")
    return {top / name for name in names.split("\0") if name}


def _git(top: Path, *arguments: str) -> str:
    import subprocess

    try:
        done = subprocess.run(["git", *arguments], cwd=top, capture_output=True, stdin=subprocess.DEVNULL)
    except OSError as error:
        raise InputError(f"cannot run git: {error.strerror}") from error
    if done.returncode:
        complaint = os.fsdecode(done.stderr).strip().partition("\n")[0].removeprefix("fatal: ")
        raise InputError(complaint or "no history in common with HEAD; is this a shallow clone?")
    return os.fsdecode(done.stdout)
