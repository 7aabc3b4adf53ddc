"""Runs the pipeline, and sends the patch, the reports and the summary where they belong."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from deinplace.cli import terminal
from deinplace.report.formats import SHOW_EDITS, Format, render
from deinplace.report.summary import summary
from deinplace.report.wording import shown
from deinplace.results import Outcome

if TYPE_CHECKING:
    from deinplace.pipeline import Request


@dataclass(frozen=True)
class Presentation:
    form: Format = "text"
    output: Path | None = None
    more_reports: Sequence[tuple[Format, Path]] = ()
    quiet: bool = False
    verbose: bool = False

    @property
    def saved_reports(self) -> list[tuple[Format, Path]]:
        return [*([(self.form, self.output)] if self.output else []), *self.more_reports]

    @property
    def shows_edits(self) -> bool:
        return any(form in SHOW_EDITS for form in [self.form, *(form for form, _ in self.more_reports)])


def run_and_present(request: Request, presentation: Presentation) -> Outcome:
    from deinplace.pipeline import run
    from deinplace.pipeline.rules import RULES
    from deinplace.report.diff import patch

    for _, path in presentation.saved_reports:
        terminal.require_report_path(path)
    with terminal.progress_bar(quiet=presentation.quiet) as progress:
        outcome = run(request, progress)

    # stdout holds one thing: the new source, else a report meant for a program, else the patch, else the text report.
    stream = sys.stderr
    if request.mode == "write" and request.contents is not None:
        edited = next((file.change.new for file in outcome.files if file.change), request.contents)
        terminal.show_bytes(edited, sys.stdout)
    elif request.mode == "diff" and (presentation.output or presentation.form == "text"):
        terminal.show_patch(patch(outcome.files))
    else:
        stream = sys.stdout
    if not presentation.output and not (presentation.quiet and stream is sys.stderr):
        terminal.show(render(outcome, presentation.form, RULES, verbose=presentation.verbose), stream)
    for file in outcome.failures:
        terminal.complain(f"{shown(file.path)}: {file.error}")
    if not presentation.quiet:
        terminal.tell(summary(outcome))
    for form, path in presentation.saved_reports:
        terminal.save(render(outcome, form, RULES, verbose=presentation.verbose), path)
    return outcome
