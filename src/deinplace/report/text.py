"""Reports for a terminal. They always hold colour codes, which the printer strips where they do not belong."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import groupby

from deinplace.report.wording import count, position, printable, shown, status
from deinplace.results import Finding, Outcome

BOLD, DIM, RED, GREEN, YELLOW, CYAN = 1, 2, 31, 32, 33, 36
_EDITS_LISTED = 40


def paint(text: str, style: int) -> str:
    return f"\x1b[{style}m{printable(text)}\x1b[0m"


def findings_report(outcome: Outcome, *, verbose: bool) -> str:
    findings = outcome.findings
    to_do = [finding for finding in findings if finding.legacy and not finding.fixable]
    routine = [finding for finding in findings if _is_routine(finding)]
    folded = routine if len(routine) > _EDITS_LISTED and not verbose else []
    apart = {*to_do, *folded}
    lines = [line for finding in findings if finding not in apart for line in _entry(finding)]
    lines += _edits_by_file(folded)
    lines += _eras(outcome, verbose=verbose)
    lines += _to_do(to_do)
    return "".join(f"{line}\n" for line in lines)


def coloured_patch(patch: bytes) -> str:
    styles = {"--- ": BOLD, "+++ ": BOLD, "@@": CYAN, "-": RED, "+": GREEN, "": 0}
    return "".join(
        paint(line.rstrip("\r").expandtabs(), next(styles[start] for start in styles if line.startswith(start))) + "\n"
        for line in patch.decode(errors="replace").split("\n")[:-1]
    )


def _is_routine(finding: Finding) -> bool:
    return (
        finding.fixed
        and (finding.legacy or not finding.likely_error)
        and (finding.static == "safe" or finding.run != "not-run")
    )


def _entry(finding: Finding) -> Iterator[str]:
    label = paint("likely error: ", RED) if finding.likely_error else ""
    yield f"{paint(position(finding), BOLD)}: {label}{printable(finding.message)} {paint(f'[{finding.rule}]', DIM)}"
    yield "    " + paint(status(finding), GREEN if finding.fixable else YELLOW)


def _edits_by_file(edits: Iterable[Finding]) -> Iterator[str]:
    runs_by_file = {}
    for path, group in groupby(sorted(edits, key=lambda finding: finding.path), lambda finding: finding.path):
        runs_by_file[path] = runs = Counter(finding.run for finding in group)
        parts = ", ".join(f"{number} {run}" for run, number in sorted(runs.items()))
        yield f"{paint(shown(path), BOLD)}: {count(runs.total(), 'edit')} ({parts})"
    if runs_by_file:
        yield paint("--verbose lists each of these edits with its evidence.", DIM)


def _eras(outcome: Outcome, *, verbose: bool) -> Iterator[str]:
    for file in outcome.files:
        if file.era and (verbose or any(finding.legacy for finding in file.findings)):
            yield f"{paint(shown(file.path), BOLD)}: era: {printable(file.era)}"


def _to_do(findings: list[Finding]) -> Iterator[str]:
    if findings:
        yield "\n" + paint("To do by hand:", BOLD)
    for finding in sorted(findings, key=lambda finding: (finding.path, finding.cell or 0, finding.line)):
        yield from _entry(finding)
