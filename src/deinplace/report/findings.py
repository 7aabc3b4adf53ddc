"""The report of `check` and `fix`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from itertools import groupby
from pathlib import Path

from deinplace.records.results import Finding, GivenUp, Outcome
from deinplace.records.rules import AnyRule
from deinplace.report import markdown
from deinplace.report.colour import BOLD, DIM, GREEN, RED, YELLOW, paint
from deinplace.report.notes import Level, Note, Topic
from deinplace.report.statuses import is_routine, needs_nothing, status
from deinplace.report.summary import baseline_summary, summary
from deinplace.report.wording import count, printable, shown

_LINES_NAMED = 8
_EDITS_PER_FOLD = 50
_FILE_ERROR = Topic(
    "file-error",
    "A file could not be handled.",
    "Nothing in it was checked or edited. The message names the cause. If the file is meant to be so, exclude it.",
)
_GIVEN_UP = Topic(
    "given-up",
    "The analysis did not read some code to its end.",
    "The writes beyond that point are in doubt. If backward raises there, `deinplace diagnose SCRIPT` names the write.",
)


@dataclass(frozen=True)
class FindingsReport:
    outcome: Outcome
    rules: Mapping[str, AnyRule]
    verbose: bool = False
    wrote_baseline: bool = False

    def lines(self) -> Iterator[str]:
        findings = self._listed
        to_do = [finding for finding in findings if finding.legacy and not finding.fixable]
        folded = [] if self.verbose else list(filter(is_routine, findings))
        apart = {*to_do, *folded}
        yield from (line for finding in findings if finding not in apart for line in _entry(finding))
        for code in self.outcome.given_up:
            yield f"{paint(_line(code), BOLD)}: {paint(code.message, YELLOW)}"
        for path, edits in _by_file(folded):
            yield f"{paint(shown(path), BOLD)}: {_tally(edits)} {_whereabouts(edits)}"
        for file in self.outcome.files:
            if file.era and (self.verbose or any(finding.legacy for finding in file.findings)):
                yield f"{paint(shown(file.path), BOLD)}: era: {printable(file.era)}"
        yield from _to_do(to_do)

    def data(self) -> dict[str, object]:
        return {
            "findings": [asdict(finding) | {"path": shown(finding.path)} for finding in self.outcome.findings],
            "errors": [{"path": shown(file.path), "message": file.error} for file in self.outcome.failures],
            "eras": {shown(file.path): file.era for file in self.outcome.files if file.era},
            "given_up": [asdict(code) | {"path": shown(code.path)} for code in self.outcome.given_up],
            "older": self.outcome.older,
            **({"commands": list(map(asdict, self.outcome.commands))} if self.outcome.commands else {}),
        }

    def notes(self) -> Iterator[Note]:
        unedited = {file.path: file.change.old for file in self.outcome.files if file.change}
        yield from (_note(each, self.rules[each.rule], unedited.get(each.path)) for each in self._listed)
        yield from (Note(_FILE_ERROR, "error", file.path, file.error) for file in self.outcome.failures)
        for code in self.outcome.given_up:
            line = code.line if code.cell is None else None
            yield Note(_GIVEN_UP, "note", code.path, code.message, line, contents=unedited.get(code.path))

    def markdown_items(self) -> Iterator[str]:
        for file in self.outcome.failures:
            yield f"**Error:** {markdown.code(shown(file.path))}: {markdown.prose(file.error)}"
        for code in self.outcome.given_up:
            yield f"{markdown.code(_line(code))}: {markdown.prose(code.message)}"
        files = sorted(_by_file(self._listed), key=lambda file: not any(each.likely_error for each in file[1]))
        for path, findings in files:
            yield f"### {markdown.code(shown(path))}"
            yield from (_markdown_entry(each) for each in findings if not (is_routine(each) or needs_nothing(each)))
            edits, staying = list(filter(is_routine, findings)), list(filter(needs_nothing, findings))
            for start in range(0, len(edits), _EDITS_PER_FOLD):  # a fold fits in a job summary whole, or not at all
                part = edits[start : start + _EDITS_PER_FOLD]
                yield markdown.folded(_tally(part), map(_markdown_entry, part))
            if staying:
                yield markdown.folded(f"{count(len(staying), 'write')} left in place", map(_markdown_entry, staying))

    def summary(self) -> Iterator[str]:
        return baseline_summary(self.outcome) if self.wrote_baseline else summary(self.outcome, verbose=self.verbose)

    @property
    def _listed(self) -> list[Finding]:
        return [finding for finding in self.outcome.findings if self.verbose or not needs_nothing(finding)]


def _by_file(findings: Iterable[Finding]) -> list[tuple[Path, list[Finding]]]:
    ordered = sorted(findings, key=lambda finding: finding.path)
    return [(path, list(group)) for path, group in groupby(ordered, lambda finding: finding.path)]


def _line(place: Finding | GivenUp) -> str:
    cell = "" if place.cell is None else f"cell {place.cell}:"
    return f"{shown(place.path)}:{cell}{place.line}"


def _entry(finding: Finding) -> Iterator[str]:
    label = paint("likely error: ", RED) if finding.likely_error else ""
    position = paint(f"{_line(finding)}:{finding.column}", BOLD)
    yield f"{position}: {label}{printable(finding.message)} {paint(f'[{finding.rule}]', DIM)}"
    yield "    " + paint(status(finding, with_guesses=True), GREEN if finding.fixable else YELLOW)


def _tally(edits: Sequence[Finding]) -> str:
    if not edits[0].fixed:
        return count(len(edits), "available edit")
    runs = Counter(finding.run for finding in edits)
    return f"{count(len(edits), 'edit')} ({', '.join(f'{number} {run}' for run, number in sorted(runs.items()))})"


def _whereabouts(edits: Sequence[Finding]) -> str:
    places = sorted({finding.cell or finding.line for finding in edits})
    noun = ("in cell" if edits[0].cell else "on line") + "s" * (len(places) > 1)
    return f"{noun} {', '.join(map(str, places[:_LINES_NAMED]))}{', ...' * (len(places) > _LINES_NAMED)}"


def _to_do(findings: Sequence[Finding]) -> Iterator[str]:
    if findings:
        yield "\n" + paint("To do by hand:", BOLD)
    for finding in sorted(findings, key=lambda finding: (finding.path, finding.cell or 0, finding.line)):
        yield from _entry(finding)


def _note(finding: Finding, rule: AnyRule, contents: bytes | None) -> Note:
    topic = Topic(rule.name, rule.summary, rule.reason)
    level: Level = "error" if finding.likely_error else "warning" if finding.fixable else "note"
    text = f"{finding.message}\n{status(finding)}"
    if finding.cell is not None:  # hosts count the lines of a notebook's JSON
        text = f"Cell {finding.cell}, line {finding.line}: {text}"
        return Note(topic, level, finding.path, text)
    return Note(topic, level, finding.path, text, finding.line, finding.column, finding.replacements, contents)


def _markdown_entry(finding: Finding) -> str:
    label = "**Likely error:** " if finding.likely_error else ""
    place = f"Line {finding.line}" if finding.cell is None else f"Cell {finding.cell}, line {finding.line}"
    diff = markdown.block("diff", [printable(line.expandtabs()) for line in finding.diff]) if finding.diff else []
    head = f"- {place}: {label}{markdown.prose(finding.message)} ({finding.rule})"
    return "\n  ".join([head, f"- {markdown.prose(status(finding))}", *diff])
