"""The closing lines of a run: what was edited, what ran, and what is left."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence

from deinplace.records.results import Finding, Outcome
from deinplace.records.watching import CommandResult
from deinplace.report.statuses import is_routine, needs_nothing
from deinplace.report.wording import count, printable

_RUNS = {"repaired": "verified repaired", "equal": "verified equal", "runs": "ran", "not-run": "not run"}


def summary(outcome: Outcome, *, verbose: bool = False) -> Iterator[str]:
    findings = outcome.findings
    handled = count(len(outcome.files) - len(outcome.failures), "file")
    if not outcome.files:
        yield "No Python files or notebooks to check."
    elif not findings:
        if len(outcome.files) > len(outcome.failures):
            yield f"Checked {handled}: no {'new ' if outcome.older else ''}findings."
    elif outcome.mode == "check":
        errors = sum(finding.likely_error for finding in findings)
        fixable = sum(finding.fixable for finding in findings)
        found = f"{count(len(findings), 'finding')}, {count(errors, 'likely error')}, {fixable} fixable"
        yield f"Checked {handled}: {found}."
    else:
        yield from _edits(outcome, findings, handled)
    yield from _unlisted(findings, verbose)
    yield from map(_command, outcome.commands)
    if outcome.older:
        yield f"Left out as not new: {count(outcome.older, 'finding')}."
    if outcome.failures:
        yield _failures(outcome)
    elif outcome.files and not (
        outcome.older or outcome.commands or any(finding.likely_error or finding.fixable for finding in findings)
    ):
        yield "If backward still raises an in-place error, `deinplace diagnose SCRIPT` names the write."
    if any(file.looks_legacy for file in outcome.files):
        yield "This looks like code for PyTorch 0.3 or 0.4. `deinplace fix --legacy` migrates it."


def baseline_summary(outcome: Outcome) -> Iterator[str]:
    """The closing lines of a run that wrote a baseline."""
    if outcome.failures:
        yield _failures(outcome)
    else:
        errors = sum(finding.likely_error for file in outcome.files for finding in file.older)
        found = f"{count(outcome.older, 'finding')}, with {count(errors, 'likely error')}"
        yield f"Checked {count(len(outcome.files), 'file')}: the baseline accepts {found}."


def missing_imports(names: Sequence[str]) -> Iterator[str]:
    if names:
        modules = ", ".join(sorted(set(names)))
        yield f"Some code could not run without {modules}. Install that, or name your environment with --python."


def _command(ending: CommandResult) -> str:
    command, passes = (
        f"`{printable(ending.command)}`",
        f"backward passes: {ending.backward_passes}, runs: {ending.runs}",
    )
    if ending.error:
        return f"{command} still fails, and no rule applies ({passes}): {printable(ending.error)}"
    if not ending.backward_passes:
        return f"{command} ran to its end, but made no backward pass."
    end = "was stopped when it reached no new line" if ending.was_stopped else "ran to its end"
    return f"{command} trains: it {end} ({passes})."


def _failures(outcome: Outcome) -> str:
    return f"{count(len(outcome.failures), 'file')} could not be handled."


def _unlisted(findings: Sequence[Finding], verbose: bool) -> Iterator[str]:
    hint = "" if verbose else " `--verbose` lists every finding."
    if staying := sum(map(needs_nothing, findings)):
        yield f"Left in place, with nothing for you to do: {count(staying, 'write')}.{hint}"
    elif hint and any(map(is_routine, findings)):
        yield hint.strip()


def _edits(outcome: Outcome, findings: Sequence[Finding], handled: str) -> Iterator[str]:
    verb = "Edited" if outcome.mode == "write" else "The patch edits"
    yield f"{verb} {sum(file.change is not None for file in outcome.files)} of {handled}."
    for legacy, noun in ((True, "migrated idiom"), (False, "rewritten write")):
        if runs := Counter[str](finding.run for finding in findings if finding.fixed and finding.legacy == legacy):
            parts = ", ".join(f"{runs[run]} {words}" for run, words in _RUNS.items() if runs[run])
            yield f"{count(runs.total(), noun)}: {parts if outcome.verified else 'not run, as verification is off'}."
    if left := [finding for finding in findings if not (finding.fixed or needs_nothing(finding))]:
        errors = sum(finding.likely_error for finding in left)
        yield f"{count(len(left), 'finding')} left" + (f", with {count(errors, 'likely error')}." if errors else ".")
    if functions := sorted({name for finding in findings if finding.fixed for name in finding.stops_mutating}):
        yield f"No longer writing to their arguments: {', '.join(functions)}."
    yield from missing_imports([name for finding in findings for name in finding.missing_imports])
    if undefined := sorted({name for finding in findings for name in finding.undefined_names}):
        yield f"Some code could not run, as nothing defines {', '.join(undefined)}."
