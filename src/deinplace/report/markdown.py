"""Markdown for a pull request or a job summary."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from deinplace.report.wording import count, printable

# GitHub rejects a job summary above 1 MiB.
_MAX_BYTES = 900_000
# Python has a backtick only in a string. Code that was cut short may leave a string open.
_QUOTED_CODE = re.compile(r"""(?<!\w)`((?:[^`"']|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')+|[^`]+)`(?!\w)""")


def document(summary: Iterable[str], entries: Iterable[str]) -> str:
    """Joins a summary and as many entries as fit in a job summary."""
    parts = ["## deinplace", *map(prose, summary)]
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


def folded(title: str, entries: Iterable[str]) -> str:
    """Returns entries that show only their title, which must hold no markup, until they are opened."""
    return "\n\n".join([f"<details><summary>{title}</summary>", *entries, "</details>"])


def prose(text: str) -> str:
    """Escapes text for Markdown. What it quotes in backticks becomes a code span."""
    pieces = _QUOTED_CODE.split(printable(text))
    return "".join(code(piece) if index % 2 else _escaped(piece) for index, piece in enumerate(pieces))


def code(text: str) -> str:
    fence, padding = _fence(text, 1), " " if "`" in text else ""
    return f"{fence}{padding}{printable(text)}{padding}{fence}"


def block(language: str, lines: Sequence[str]) -> list[str]:
    fence = _fence("".join(lines), 3)
    return [f"{fence}{language}", *lines, fence]


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&|~#$@!]", r"\\\g<0>", text)


def _fence(text: str, shortest: int) -> str:
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])
