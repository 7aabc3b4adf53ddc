"""What callers give the verifier and get back from it."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from deinplace.records import Run


@dataclass(frozen=True)
class VerifySettings:
    device: Literal["auto", "cpu", "cuda"] = "auto"
    python: Path | None = None
    """The interpreter that runs the user's code. By default the active environment's, else our own."""
    seed: int = 0
    run: str | None = None
    """A command whose calls supply real arguments."""
    jobs: int = 1


@dataclass(frozen=True)
class Comparison:
    """What running both versions showed about one changed hunk. `path` and `line` are in the new version."""

    path: Path
    line: int
    run: Run
    detail: str
    missing_imports: tuple[str, ...] = ()


class VerifyError(Exception):
    """Nothing can be verified with these settings."""
