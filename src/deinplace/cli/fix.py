"""`check` and `fix`."""

import sys
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from deinplace.cli import options
from deinplace.cli.outcome import Presentation, run_and_present
from deinplace.results import Mode


def check(
    paths: options.Paths = None,
    minimal: options.Minimal = None,
    unsafe_fixes: options.UnsafeFixes = None,
    legacy: options.Legacy = None,
    from_version: options.FromVersion = None,
    select: options.Select = None,
    ignore: options.Ignore = None,
    exclude: options.Exclude = None,
    force_exclude: options.ForceExclude = None,
    since: options.Since = None,
    shard: options.Shard = "1/1",
    stdin_filename: options.StdinFilename = None,
    jobs: options.Jobs = None,
    cache: options.UseCache = None,
    form: options.ReportFormat = "text",
    output: options.Output = None,
    report: options.Reports = None,
    quiet: options.Quiet = False,
    verbose: options.Verbose = False,
) -> None:
    """List in-place writes, likely errors first. Runs none of your code and writes nothing.

    Exits 1 if there is a likely error or an available edit, 2 on an error.

    \b
    Examples:
      deinplace check
      deinplace check --minimal --since origin/main --format github
    """
    _execute("check", **locals())


def fix(
    paths: options.Paths = None,
    diff: Annotated[bool, typer.Option("--diff", help="Write nothing, and print a patch.")] = False,
    verify: Annotated[
        bool | None, typer.Option("--verify/--no-verify", help="Run both versions of your code. Default: yes.")
    ] = None,
    minimal: options.Minimal = None,
    unsafe_fixes: options.UnsafeFixes = None,
    legacy: options.Legacy = None,
    from_version: options.FromVersion = None,
    run: options.Run = None,
    device: options.Device = None,
    python: options.Python = None,
    seed: options.Seed = None,
    select: options.Select = None,
    ignore: options.Ignore = None,
    exclude: options.Exclude = None,
    force_exclude: options.ForceExclude = None,
    since: options.Since = None,
    shard: options.Shard = "1/1",
    stdin_filename: options.StdinFilename = None,
    jobs: options.Jobs = None,
    cache: options.UseCache = None,
    form: options.ReportFormat = "text",
    output: options.Output = None,
    report: options.Reports = None,
    quiet: options.Quiet = False,
    verbose: options.Verbose = False,
) -> None:
    """Rewrite in-place writes, and run both versions to compare outputs and gradients.

    Exits 1 if a likely error is left or --diff prints a patch, 2 on an error.

    \b
    Examples:
      deinplace fix --diff model.py
      deinplace fix --minimal --run "pytest tests/" src
      deinplace fix --diff --format markdown --output report.md > deinplace.patch
    """
    _execute("diff" if diff else "write", **locals())


def _execute(mode: Mode, /, **given: Any) -> NoReturn:
    """Takes a command's parameters by name. Those named like a setting override it."""
    from deinplace.pipeline import Request
    from deinplace.project.config import KEYS
    from deinplace.project.notebook import MAX_NOTEBOOK_BYTES

    given |= {name: options.rule_names(given[name]) for name in ("select", "ignore")}
    presentation = Presentation(
        given["form"],
        given["output"],
        [*map(options.parse_report, given["report"] or ())],
        given["quiet"],
        given["verbose"],
    )
    stdin_filename = given["stdin_filename"]
    paths = given["paths"] or [Path("-" if stdin_filename else ".")]
    piped = Path("-") in paths
    if (piped or stdin_filename) and paths != [Path("-")]:
        raise typer.BadParameter("stdin cannot be read along with other paths")
    request = Request(
        [stdin_filename or Path("stdin.py")] if piped else paths,
        mode,
        options.given(**{name: given.get(name) for name in KEYS.values()}),
        shard=options.parse_shard(given["shard"]),
        contents=sys.stdin.buffer.read(MAX_NOTEBOOK_BYTES + 1) if piped else None,
        alone=piped and not stdin_filename,
        since=given["since"],
        with_replacements=presentation.shows_edits,
    )
    raise typer.Exit(run_and_present(request, presentation).exit_status)
