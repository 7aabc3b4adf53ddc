"""Starts the watched process, and collects what it saw."""

from __future__ import annotations

import json
import os
import re
import shlex
import subprocess
import tempfile
from collections import defaultdict, deque
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from deinplace.diagnose.confinement import confined_to
from deinplace.project.errors import InputError
from deinplace.project.supervisor import supervised
from deinplace.records.places import Location, Position
from deinplace.records.watching import Seen, Sightings, WatchedRun

PATIENCE = 60.0
"""For how many seconds a program may train without reaching a new line, before it is stopped."""
_CHILD = Path(__file__).with_name("child.py")
_LINES_KEPT = 5


def python_arguments(command: str) -> list[str] | None:
    """Returns what follows `python` in a command, or None if the command is no Python program. Raises `InputError`."""
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InputError(f"cannot run `{command}`: {error}") from None
    if words and re.fullmatch(r"python[\d.]*", words[0]):
        words = words[2:] if words[1:2] == ["-u"] else words[1:]
    if words[:1] == ["pytest"]:
        return ["-m", *words]
    if words and words[0].endswith(".py") and not os.path.isfile(words[0]):
        raise InputError(f"cannot run `{command}`: {words[0]}: no such file")
    return words if words and (words[0].endswith(".py") or (words[0] == "-m" and len(words) > 1)) else None


def run_watched(
    python: str, arguments: Sequence[str], texts: Mapping[Path, str], watched: Collection[Path]
) -> WatchedRun:
    """Runs a program with `texts` in place of its files. What it writes to files is discarded. Raises `InputError`."""
    with tempfile.TemporaryDirectory(prefix="deinplace-", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        plan = {"texts": {str(path): text for path, text in texts.items()}, "watched": list(map(str, watched))}
        (folder / "plan").write_text(json.dumps(plan | {"patience": PATIENCE}), encoding="utf-8")
        command, (variables, confining) = [python, str(_CHILD), str(folder), *arguments], confined_to(folder)
        environment = os.environ | variables | {"MPLBACKEND": "Agg"}
        with (folder / "output").open("w+", errors="replace") as log:
            streams = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
            try:
                with supervised(command, environment, **streams, **confining) as process:
                    status = process.wait()
            except OSError as error:
                raise InputError(f"cannot run {python}: {error.strerror}") from error
            log.seek(0)
            output = "".join(deque(log, _LINES_KEPT))
        reports = [json.loads(path.read_text(encoding="utf-8")) for path in sorted(folder.glob("*.seen"))]
    return merged(reports, status, output)


def merged(reports: list[dict[str, Any]], status: int, output: str) -> WatchedRun:
    """Returns the reports of all processes as one. The latest values are those of one that failed."""
    sightings: dict[Path, dict[Position, Sightings]] = defaultdict(dict)
    lines: dict[Path, frozenset[int]] = defaultdict(frozenset)
    reports = sorted(reports, key=lambda report: bool(report["error"]))
    for report in reports:
        for path, position, moment, latest, every in report["sightings"]:
            earlier = sightings[Path(path)].get(Position(*position))
            values = (*(earlier.every if earlier else ()), *map(_seen, every))
            found = Sightings(moment if report is reports[-1] else 0, _seen(latest), values)
            sightings[Path(path)][Position(*position)] = found
        for path, numbers in report["lines"].items():
            lines[Path(path)] |= set(numbers)
    last: dict[str, Any] = reports[-1] if reports else {"error": "", "raised_at": None}
    return WatchedRun(
        status,
        sum(report["backward_passes"] for report in reports),
        any(report["was_stopped"] for report in reports),
        last["error"],
        last["raised_at"] and Location(Path(last["raised_at"][0]), last["raised_at"][1]),
        output,
        dict(sightings),
        dict(lines),
        last.get("raised_by", ""),
    )


def _seen(fields: list[Any]) -> Seen:
    kind, dtype, shape, grad, items = fields
    return Seen(kind, dtype, tuple(shape), grad, tuple(map(_seen, items)))
