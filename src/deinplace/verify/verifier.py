"""The verifier as the rest of the program sees it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from deinplace.records import Edit, Verdict
from deinplace.sourcecode import Code
from deinplace.verify.settings import Comparison, VerifySettings

NO_WORKER = "there is no worker yet"


class Verifier:
    def __init__(self, settings: VerifySettings) -> None:
        self._settings = settings

    def __enter__(self) -> Verifier:
        return self

    def __exit__(self, *exception: object) -> None:
        pass

    def start(self) -> None:
        pass

    def check_edits(
        self, root: Path, code: Code, edits: Sequence[Edit], *, find_cures: bool = False, overlay: Mapping[Path, str] = {}
    ) -> list[Verdict]:
        return [Verdict("not-run", NO_WORKER) for _ in edits]

    def check_runs(
        self, root: Path, code: Code, lines: Sequence[int], *, overlay: Mapping[Path, str] = {}
    ) -> dict[int, str | None]:
        return dict.fromkeys(lines, NO_WORKER)

    def compare(self, old: Path, new: Path) -> list[Comparison]:
        return [Comparison(new, 1, "not-run", NO_WORKER)]
