"""The Python interface, which takes a module's text and returns the new text with its findings."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from deinplace.pipeline import Request, run
from deinplace.project.errors import InputError
from deinplace.project.source import encoded
from deinplace.records.results import Finding


@dataclass(frozen=True)
class Result:
    """What `fix_source` returns: the rewritten text, and what was found in the original."""

    source: str
    findings: tuple[Finding, ...]


def fix_source(
    source: str,
    *,
    path: str | os.PathLike[str] | None = None,
    verify: bool = False,
    minimal: bool | None = None,
    unsafe_fixes: bool | None = None,
    legacy: bool | None = None,
    select: Sequence[str] | None = None,
    ignore: Sequence[str] = (),
) -> Result:
    """Rewrites a module's text, and writes no file. The code is only run with `verify=True`.

    With `path`, the text stands for that file, so its project's callers and configuration count; an option
    left at None is taken from there. Raises `InputError` if the text or an option cannot be used.
    """
    contents, encoding = encoded(source)
    overrides = {"minimal": minimal, "unsafe_fixes": unsafe_fixes, "legacy": legacy, "select": select, "ignore": ignore}
    request = Request(
        [Path(path or "source.py")],
        "write",
        {**overrides, "verify": verify, "cache": False},
        contents=contents,
        alone=path is None,
        isolated=path is None,
        with_replacements=True,
    )
    outcome = run(request)
    for file in outcome.failures:
        raise InputError(f"{file.path.name}: {file.error}")
    return Result(outcome.edited(contents).decode(encoding), tuple(outcome.findings))
