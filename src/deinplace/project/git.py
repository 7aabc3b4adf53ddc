"""Asks git which files it ignores, which a branch has changed, and what those held before.

A repository's configuration can name programs for git to run. All are turned off, since `check` runs none of the
user's code.
"""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from deinplace.project.errors import InputError
from deinplace.project.roots import find_repository

_NO_PROGRAMS = ("-c", "core.fsmonitor=", "-c", f"core.hooksPath={os.devnull}")
# A partial clone fetches what it lacks, through whatever program its configuration names.
_NO_FETCHING = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
# Git sets these for a hook. They would make a submodule's git read the outer repository.
_OF_ONE_REPOSITORY = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_SUBMODULE_MODE = "160000 "
_SHALLOW = "this clone is shallow: run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`"


def ignored_below(folder: Path) -> frozenset[Path]:
    """Returns the untracked files and whole folders that git ignores, outside any inner repository."""
    names = _names(folder, "ls-files", "--others", "--ignored", "--exclude-standard", "--directory")
    return frozenset(folder / name for name in names)


def has_ignored_name(folder: Path) -> bool:
    """Whether a pattern matches a folder or one above it, whatever git tracks inside."""
    with suppress(InputError):  # its exit status is the answer
        return bool(_git(folder.parent, "check-ignore", "--no-index", "--", f"./{folder.name}"))
    return False


@dataclass(frozen=True)
class Changes:
    """The files of a working tree and its inner repositories that differ from where a branch began."""

    files: dict[Path, tuple[Path, str] | None]
    """Each with the top of its repository and the commit to compare with, unless all of that is new."""

    def before(self, path: Path) -> bytes | None:
        """Returns what a file held then, unfiltered. None if it did not exist, or the clone lacks it."""
        if origin := self.files.get(path):
            top, base = origin
            with suppress(InputError):
                return _output(top, "cat-file", "blob", f"{base}:{path.relative_to(top).as_posix()}")
        return None


def changed_since(folder: Path, ref: str) -> Changes:
    """Returns the files that are new, or that differ from where the current branch left `ref`."""
    top = find_repository(folder)
    if top is None:
        raise InputError("--since needs a git repository")
    try:
        base = _git(top, "merge-base", "--", ref, "HEAD").strip()
    except InputError as error:
        causes = [str(error) or "no history in common with HEAD"]
        with suppress(InputError):
            causes += [_SHALLOW] * (_git(top, "rev-parse", "--is-shallow-repository").strip() == "true")
        raise InputError(f"--since {ref}: {'; '.join(causes)}") from error
    return Changes(dict(_changed(top, base)))


def _changed(top: Path, base: str | None) -> Iterator[tuple[Path, tuple[Path, str] | None]]:
    """Yields the files that differ from a commit, or all if there is none."""
    tracked = [entry.split("\t", 1) for entry in _names(top, "ls-files", "--stage")]
    if base:
        # A submodule has a configuration of its own, and a search for renames can make a partial clone fetch.
        options = "--name-only", "--ignore-submodules", "--no-renames"
        names = _names(top, "diff", *options, base, "--", settings=_without_filters(top))
    else:
        names = [name for _, name in tracked]
    untracked = _names(top, "ls-files", "--others", "--exclude-standard")
    yield from ((top / name, (top, base) if base else None) for name in (*names, *untracked))
    submodules = [name for stage, name in tracked if stage.startswith(_SUBMODULE_MODE)]
    for name in (*submodules, *(name for name in untracked if name.endswith("/"))):
        if (top / name / ".git").exists():
            yield from _changed(top / name, base and _pinned(top, base, name))


def _pinned(top: Path, base: str, submodule: str) -> str | None:
    """Returns the commit that a submodule was at in `base`, if there was one and its clone has it."""
    with suppress(InputError):
        commit = _git(top, "rev-parse", "--verify", f"{base}:{submodule}").strip()
        return _git(top / submodule, "rev-parse", "--verify", f"{commit}^{{commit}}").strip()
    return None


def _without_filters(top: Path) -> list[str]:
    """Returns the options that turn off each filter, which git would run on a file before comparing it."""
    keys = _names(top, "config", "--list", "--name-only")
    return [word for key in keys if key.startswith("filter.") for word in ("-c", f"{key}=")]


def _names(folder: Path, command: str, *arguments: str, settings: list[str] | None = None) -> list[str]:
    return _git(folder, *settings or (), command, "-z", *arguments).split("\0")[:-1]


def _git(folder: Path, *arguments: str) -> str:
    return os.fsdecode(_output(folder, *arguments))


def _program() -> str:
    """Returns git's path. Windows, or a relative entry in PATH, would also look for it in the checked project."""
    name = "git.exe" if sys.platform == "win32" else "git"
    found = (shutil.which(os.path.join(folder, name)) for folder in os.get_exec_path() if os.path.isabs(folder))
    if program := next(filter(None, found), None):
        return program
    raise InputError("cannot run git: it is not on PATH")


def _output(folder: Path, *arguments: str) -> bytes:
    import subprocess

    environment = {name: value for name, value in os.environ.items() if name not in _OF_ONE_REPOSITORY}
    try:
        done = subprocess.run(
            [_program(), *_NO_PROGRAMS, *arguments],
            cwd=folder,
            capture_output=True,
            stdin=subprocess.DEVNULL,
            env=environment | _NO_FETCHING,
        )
    except OSError as error:
        raise InputError(f"cannot run git: {error.strerror}") from error
    if done.returncode:
        raise InputError(os.fsdecode(done.stderr).strip().partition("\n")[0].removeprefix("fatal: "))
    return done.stdout
