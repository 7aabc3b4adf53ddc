"""Starting the verifier, and one run of `verify`."""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from deinplace.pipeline.rules import RULES
from deinplace.project import Project
from deinplace.project.config import Settings, project_settings
from deinplace.project.discovery import resolve_named
from deinplace.project.errors import InputError
from deinplace.verify import Comparison, Verifier, VerifyError, VerifySettings


def verify_settings(settings: Settings) -> VerifySettings:
    # Not resolved: the link in a virtual environment is what selects that environment.
    python = Path(shutil.which(settings.python) or settings.python).absolute() if settings.python else None
    return VerifySettings(settings.device, python, settings.seed, settings.run, settings.processes)


@contextmanager
def started(settings: VerifySettings) -> Iterator[Verifier]:
    """A verifier that is already importing torch."""
    try:
        with Verifier(settings) as verifier:
            verifier.start()
            yield verifier
    except VerifyError as error:
        raise InputError(f"cannot verify: {error}") from error


def compare(old: Path, new: Path, overrides: Mapping[str, Any]) -> list[Comparison]:
    """Raises `InputError`."""
    old, new = _readable(old), _readable(new)
    if old.is_dir() != new.is_dir():
        raise InputError("OLD and NEW must be two files or two folders")
    settings = project_settings(new, RULES).overridden(overrides)
    with started(verify_settings(settings)) as verifier:
        return verifier.compare(old, new)


def _readable(given: Path) -> Path:
    try:
        path = resolve_named(given)
        if path.is_file():
            project = Project(path.parent, files=[path])
            project.parsed(path, project.source(path))
    except InputError as error:
        raise InputError(f"{given}: {error}") from error
    return path
