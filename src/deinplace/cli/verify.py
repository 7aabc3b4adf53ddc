"""`verify`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from deinplace.cli import options, terminal


def verify(
    old: Annotated[Path, typer.Argument(metavar="OLD", help="The file or folder before the change.")],
    new: Annotated[Path, typer.Argument(metavar="NEW", help="The same after it.")],
    run: options.Run = None,
    device: options.Device = None,
    python: options.Python = None,
    seed: options.Seed = None,
    jobs: options.Jobs = None,
    form: options.ReportFormat = "text",
    output: options.Output = None,
    quiet: options.Quiet = False,
) -> None:
    """Run two versions of a file or a folder, whoever made the change, and compare them.

    Exits 0 if every changed line ran and nothing differed, 1 if something differed, 3 if undecided, 2 on an error.

    \b
    Examples:
      deinplace verify old/model.py model.py
      git worktree add ../base main && deinplace verify ../base .
    """
    from deinplace.pipeline.verification import compare
    from deinplace.report import comparisons as report

    if output:
        terminal.require_report_path(output)
    comparisons = compare(old, new, options.given(run=run, device=device, python=python, seed=seed, jobs=jobs))
    if output:
        terminal.save(report.render(comparisons, form), output)
    else:
        terminal.show(report.render(comparisons, form), sys.stdout)
    if not quiet:
        terminal.tell(report.summary(comparisons))
    raise typer.Exit(report.exit_status(comparisons))
