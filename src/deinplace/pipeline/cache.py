"""Results of earlier runs.

An entry stands while the files that it read are the same, and no changed file answers a lookup that it made
otherwise, as a new caller would. An entry that is damaged, or cannot be read or written, counts as a miss.
"""

from __future__ import annotations

import hashlib
import os
import pickle
import shutil
import time
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from deinplace.pipeline.drift import Drift, ProjectState
from deinplace.pipeline.installation import environment_state, tool_state
from deinplace.pipeline.request import Request
from deinplace.pipeline.targets import Target
from deinplace.project.shelf import Shelf
from deinplace.project.snapshot import checksum, stamp
from deinplace.records.results import Basis, FileResult

_STATES_KEPT = 32
_LARGEST_SOURCE_READ = 16 << 20
_NAME = "[0-9a-f]" * 32


class _Entry(NamedTuple):
    result: FileResult
    project: str
    """The digest of the project that it was worked out in."""
    outside: dict[Path, object]
    """The checksums of the other files that it read."""
    basis: bytes
    """Pickled, since it is large and only needed after a change."""


class Cache:
    """Stores each file's result on disk, in a folder named after what all results depend on."""

    def __init__(self, target: Target, request: Request, *, verifying: bool) -> None:
        settings = target.settings
        self._begun = time.time_ns()
        # What a command or a real run did cannot be told from the files.
        self._enabled = settings.cache and not request.known_faults and not (verifying and settings.run)
        if not self._enabled:
            return
        self._snapshot, self._digest = target.snapshot, target.snapshot.digest
        self._drift = Drift(target.project, target.snapshot)
        is_all_read = settings.legacy or target.past.branch_point  # these do not record what they read
        state = (
            str(target.project.root),
            self._digest if is_all_read else list(target.snapshot.checksums),
            target.project.overlay,
            target.past.state,
            replace(settings, jobs=None, verify=verifying),
            request.mode == "check",
            request.with_replacements,
            target.files if settings.legacy else None,
            tool_state(),
            environment_state(settings.python) if verifying else None,
        )
        self._shelf = target.project.shelf = Shelf(_home() / _name(state))
        self._checksum = cache(_source_checksum)
        self._earlier_state = cache(lambda digest: self._shelf.get(f"{digest}.state"))

    def get(self, path: Path) -> FileResult | None:
        """Returns a file's stored result, unless it is damaged or something that it rests on has changed."""
        entry: _Entry | None = self._shelf.get(_name(path)) if self._enabled else None
        if entry is None or any(self._checksum(source) != content for source, content in entry.outside.items()):
            return None
        if entry.project == self._digest:
            return entry.result
        earlier: ProjectState | None = self._earlier_state(entry.project)
        return entry.result if earlier and not self._drift.affects(earlier, path, pickle.loads(entry.basis)) else None

    def put(self, result: FileResult) -> None:
        """Stores a result, unless another attempt could give a different one."""
        if not self._enabled or result.error or result.basis.transient or result.basis.misread:
            return
        with suppress(OSError):
            outside = {each: self._checksum(each) for each in result.basis.sources if each not in self._snapshot}
            if any(_last_change(source) >= self._begun for source in outside):
                return  # the code may have loaded other contents
            entry = _Entry(replace(result, basis=Basis()), self._digest, outside, pickle.dumps(result.basis))
            self._prepared_shelf.put(_name(result.path), entry)

    @cached_property
    def _prepared_shelf(self) -> Shelf:
        """The shelf, with the project's present state on it. The oldest folders and states go."""
        own = self._shelf.folder
        self._shelf.put(f"{self._digest}.state", self._drift.state)
        for folder in sorted(own.parent.glob(_NAME), key=os.path.getmtime)[:-_STATES_KEPT]:
            shutil.rmtree(folder, ignore_errors=True)
        for state in sorted(own.glob("*.state"), key=os.path.getmtime)[:-_STATES_KEPT]:
            state.unlink()
        return self._shelf


def _home() -> Path:
    from platformdirs import user_cache_path

    return Path(os.environ.get("DEINPLACE_CACHE_DIR") or user_cache_path("deinplace"))


def _name(key: object) -> str:
    return hashlib.sha256(ascii(key).encode()).hexdigest()[:32]


def _source_checksum(path: Path) -> object:
    """Returns a file's checksum, or its stamp if it is missing or too large to read in each run."""
    return checksum(path) if path.is_file() and path.stat().st_size <= _LARGEST_SOURCE_READ else stamp(path)


def _last_change(path: Path) -> int:
    """Returns the time of a file's last change. For a missing file, that of the nearest folder above it."""
    return next(place for place in (path, *path.parents) if place.exists()).stat().st_ctime_ns
