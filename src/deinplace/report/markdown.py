"""Markdown for a pull request or a job summary."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from deinplace.project.source import split_lines
from deinplace.report.summary import summary
from deinplace.report.wording import count, position, printable, shown, status
from deinplace.results import Finding, Outcome

# GitHub rejects a job summary above 1 MiB.
_MAX_BYTES = 900_000


def document(closing_lines: Iterable[str], entries: Iterable[str]) -> str:
    parts = ["## deinplace", *map(prose, closing_lines)]
    size = 0
    entries = iter(entries)
    for entry in entries:
        if (size := size + len(entry.encode())) > _MAX_BYTES:
            parts.append(
                f"{count(1 + sum(1 for _ in entries), 'more item')} did not fit; `--format json` has them all."
            )
            break
        parts.append(entry)
    return "\n\n".join(parts) + "\n"


def findings_document(outcome: Outcome) -> str:
    failures = [f"**Error:** {code(shown(file.path))}: {prose(file.error)}" for file in outcome.failures]
    return document(summary(outcome), [*failures, *("\n".join(_entry(finding)) for finding in outcome.findings)])


def prose(text: str) -> str:
    """Text that stays text. What it quotes in backticks becomes a code span."""
    pieces = re.split(r"`([^`]+)`", printable(text))
    return "".join(code(piece) if index % 2 else _escaped(piece) for index, piece in enumerate(pieces))


def code(text: str) -> str:
    fence, padding = _fence(text, 1), " " * ("`" in text)
    return f"{fence}{padding}{printable(text)}{padding}{fence}"


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&|~#$@!]", r"\\\g<0>", text)


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _entry(finding: Finding) -> Iterator[str]:
    label = "**Likely error:** " if finding.likely_error else ""
    yield f"- {code(position(finding))} {label}{prose(finding.message)} ({finding.rule})"
    yield f"  - {prose(status(finding))}"
    lines = [
        f"{sign} {printable(line.rstrip().expandtabs())}"
        for each in finding.replacements
        for sign, text in (("-", each.old), ("+", each.new))
        for line in split_lines(text)
    ]
    if lines:
        fence = _fence("".join(lines), 3)
        yield from (f"  {line}" for line in [f"{fence}diff", *lines, fence])
