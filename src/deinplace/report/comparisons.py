"""The report of `verify`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from deinplace.records.verdicts import Comparison
from deinplace.report import markdown
from deinplace.report.colour import BOLD, GREEN, RED, YELLOW, paint
from deinplace.report.notes import Level, Note, Topic
from deinplace.report.summary import missing_imports
from deinplace.report.wording import count, printable, shown

_STYLES = {"different": RED, "not-run": YELLOW, "repaired": GREEN, "equal": GREEN}
_LEVELS: dict[str, Level] = {"different": "error", "not-run": "warning"}
_TOPICS = {
    "different": ("The two versions behave differently.", "The message gives the call that shows it."),
    "not-run": ("No comparison could decide on a change.", "The message says why. `--run` supplies real arguments."),
    "repaired": ("A change ends an in-place error.", "The new version gives the original's outputs and true gradient."),
    "equal": ("A change ran in both versions, and nothing differed.", "That is evidence from random inputs, no proof."),
}


@dataclass(frozen=True)
class ComparisonsReport:
    comparisons: Sequence[Comparison]

    @property
    def exit_status(self) -> int:
        runs = {each.run for each in self.comparisons}
        return 1 if "different" in runs else 3 if "not-run" in runs else 0

    def lines(self) -> Iterator[str]:
        for each in self.comparisons:
            yield f"{paint(_position(each), BOLD)}: {paint(each.run, _STYLES[each.run])}: {printable(each.detail)}"

    def data(self) -> dict[str, object]:
        return {"comparisons": [asdict(each) | {"path": shown(each.path)} for each in self.comparisons]}

    def notes(self) -> Iterator[Note]:
        for each in self.comparisons:
            topic = Topic(each.run, *_TOPICS[each.run])
            yield Note(topic, _LEVELS.get(each.run, "note"), each.path, f"{each.run}: {each.detail}", each.line)

    def markdown_items(self) -> Iterator[str]:
        for each in self.comparisons:
            yield f"- {markdown.code(_position(each))} **{each.run}**: {markdown.prose(each.detail)}"

    def summary(self) -> Iterator[str]:
        runs = Counter[str](each.run for each in self.comparisons)
        parts = ", ".join(f"{runs[run]} {run}" for run in _STYLES if runs[run])
        yield f"{count(runs.total(), 'change')}: {parts}." if runs else "No code has changed."
        yield from missing_imports([name for each in self.comparisons for name in each.missing_imports])


def _position(comparison: Comparison) -> str:
    return f"{shown(comparison.path)}:{comparison.line}"
