"""The commands `check` and `fix`."""

import os
import re
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, NoReturn, cast, get_args

import typer

from deinplace import pipeline
from deinplace.cli import terminal
from deinplace.cli.options import Editing, Inputs, Presentation, Running
from deinplace.cli.progress import progress_bar
from deinplace.pipeline.rules import RULES
from deinplace.project.config import rule_names
from deinplace.project.notebook import MAX_NOTEBOOK_BYTES
from deinplace.records.results import Mode
from deinplace.report.diff import base_for, patch
from deinplace.report.findings import FindingsReport
from deinplace.report.formats import SHOW_EDITS, Format, render
from deinplace.report.wording import shown


def check(
    *,
    write_baseline: Annotated[
        bool, typer.Option("--write-baseline", help="Accept today's findings: record them in the baseline file.")
    ] = False,
    inputs: Inputs,
    editing: Editing,
    presentation: Presentation,
) -> None:
    """List in-place writes, likely errors first. Runs none of your code and edits nothing.

    Exits 1 if there is a likely error or an available edit, 2 on an error.

    \b
    Examples:
      deinplace check
      deinplace check --minimal --since origin/main --format github
      deinplace check --baseline deinplace-baseline.json --write-baseline
    """
    _execute("check", inputs, vars(editing), presentation, writes_baseline=write_baseline)


def fix(
    *,
    diff: Annotated[bool, typer.Option("--diff", help="Write nothing, and print a patch.")] = False,
    verify: Annotated[
        bool | None, typer.Option("--verify/--no-verify", help="Run both versions of your code. Default: yes.")
    ] = None,
    editing: Editing,
    running: Running,
    inputs: Inputs,
    presentation: Presentation,
) -> None:
    """Rewrite in-place writes, and run both versions to compare outputs and gradients.

    Exits 1 if a likely error is left or --diff prints a patch, 2 on an error.

    \b
    Examples:
      deinplace fix --diff model.py
      deinplace fix --minimal --run "pytest tests/" src
      deinplace fix --diff --format markdown --output report.md > deinplace.patch
    """
    _execute("diff" if diff else "write", inputs, {**vars(editing), **vars(running), "verify": verify}, presentation)


def _execute(
    mode: Mode, inputs: Inputs, overrides: dict[str, Any], presentation: Presentation, *, writes_baseline: bool = False
) -> NoReturn:
    to_save = [(presentation.form, presentation.output)] if presentation.output else []
    to_save += map(_parse_report, presentation.report or ())
    for _, path in to_save:
        terminal.require_report_path(path)
    shows_edits = presentation.form in SHOW_EDITS or any(form in SHOW_EDITS for form, _ in to_save)
    request = _request(mode, inputs, overrides, with_replacements=shows_edits, writes_baseline=writes_baseline)
    with ExitStack() as saving, terminal.naming_edits_on_signal() as on_saved:
        with progress_bar(quiet=presentation.quiet) as progress:
            report = FindingsReport(
                pipeline.run(request, progress, on_saved), RULES, presentation.verbose, writes_baseline
            )
        for form, path in reversed(to_save):  # each is saved, whatever becomes of stdout and of the others
            saving.callback(terminal.save, render(report, form), path)
        try:
            _print(report, request, presentation)
        finally:
            _tell(report, quiet=presentation.quiet)
    raise typer.Exit(report.outcome.exit_status)


def _request(
    mode: Mode, inputs: Inputs, overrides: dict[str, Any], *, with_replacements: bool, writes_baseline: bool
) -> pipeline.Request:
    rules = {name: rule_names(",".join(overrides[name])) for name in ("select", "ignore") if overrides[name]}
    paths = inputs.paths or [Path("-" if inputs.stdin_filename else ".")]
    piped = Path("-") in paths
    if (piped or inputs.stdin_filename) and paths != [Path("-")]:
        raise typer.BadParameter("stdin cannot be read along with other paths")
    if writes_baseline and (piped or inputs.since is not None):
        raise typer.BadParameter("it takes whole files on disk, so not stdin or --since", param_hint="--write-baseline")
    if inputs.whole_files and inputs.since is None:
        raise typer.BadParameter("it needs --since", param_hint="--whole-files")
    return pipeline.Request(
        [inputs.stdin_filename or Path("stdin.py")] if piped else paths,
        mode,
        overrides | rules | {"baseline": "" if inputs.no_baseline else inputs.baseline},
        shard=_parse_shard(inputs.shard),
        contents=sys.stdin.buffer.read(MAX_NOTEBOOK_BYTES + 1) if piped else None,
        alone=piped and not inputs.stdin_filename,
        since=inputs.since,
        whole_files=inputs.whole_files,
        writes_baseline=writes_baseline,
        with_replacements=with_replacements,
    )


def _print(report: FindingsReport, request: pipeline.Request, presentation: Presentation) -> None:
    """Prints the results.

    stdout holds one thing: the new source, else a report for a program, else the patch, else the text report.
    """
    outcome, piped, stream = report.outcome, request.contents, sys.stderr
    if outcome.mode == "write" and piped is not None:
        terminal.show_bytes(outcome.edited(piped), sys.stdout)
    elif outcome.mode == "diff" and (presentation.output or presentation.form == "text"):
        # By the named paths and not by the edits, so that all shards count from one folder.
        base = base_for([path.resolve() for path in request.paths if piped is not None or os.path.exists(path)])
        terminal.show_patch(text := patch(outcome.files, base), outcome.files, sys.stdout)
        if text and base != Path.cwd() and not presentation.quiet:
            terminal.tell([f"Apply the patch in {shown(base)}."])
    else:
        stream = sys.stdout
    if not presentation.output and not (presentation.quiet and stream is sys.stderr):
        terminal.show(render(report, presentation.form), stream)


def _tell(report: FindingsReport, *, quiet: bool) -> None:
    for file in report.outcome.failures:
        terminal.complain(f"{shown(file.path)}: {file.error}")
    if not quiet:
        terminal.tell(report.summary())


def _parse_shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise typer.BadParameter(f"{text!r} is not K/N with K from 1 to N", param_hint="--shard")
    return int(match[1]), int(match[2])


def _parse_report(text: str) -> tuple[Format, Path]:
    form, _, path = text.partition("=")
    if form not in get_args(Format) or not path:
        formats = ", ".join(get_args(Format))
        raise typer.BadParameter(f"{text!r} is not FORMAT=FILE with one of {formats}", param_hint="--report")
    return cast(Format, form), Path(path)
