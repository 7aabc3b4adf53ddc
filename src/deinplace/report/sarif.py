"""Writes notes as a SARIF 2.1.0 log, with what GitHub's code scanning requires, and within its limits."""

from __future__ import annotations

import json
import os
import re
import textwrap
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from deinplace.project.errors import InputError
from deinplace.project.source import MAX_CODE_BYTES, Script, split_lines
from deinplace.records.results import Replacement
from deinplace.report.notes import Note, Topic, by_importance
from deinplace.report.wording import count
from deinplace.version import __version__

MOST_RESULTS = 25_000
LONGEST_DESCRIPTION = 1024


def log(notes: Iterable[Note]) -> str:
    ordered = by_importance(notes)
    kept, lines_of = ordered[:MOST_RESULTS], cache(_lines)
    rules = [_rule(topic) for topic in sorted({note.topic for note in kept})]
    run: dict[str, Any] = {
        "tool": {"driver": {"name": "deinplace", "version": __version__, "rules": rules}},
        "columnKind": "unicodeCodePoints",
        "newlineSequences": ["\r\n", "\n", "\r"],
        "results": [_result(note, lines_of(note.path, note.contents) if note.line else []) for note in kept],
    }
    if rest := len(ordered) - len(kept):
        cut = {"message": _message(f"{count(rest, 'more result')} did not fit; `--format json` has them all.")}
        run["invocations"] = [{"executionSuccessful": True, "toolExecutionNotifications": [cut]}]
    document = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(document, indent=2) + "\n"


def _message(text: str) -> dict[str, str]:
    """Escapes text. SARIF reads `{0}` as a placeholder, and `[text](target)` as a link, as in `layers[0](x)`."""
    unlinked = re.sub(r"[\[\]\\]", r"\\\g<0>", text) if "](" in text else text
    return {"text": re.sub(r"[{}]", r"\g<0>\g<0>", unlinked)}


def _rule(topic: Topic) -> dict[str, Any]:
    description = textwrap.shorten(topic.advice.partition("\n\n")[0], LONGEST_DESCRIPTION, placeholder=" ...")
    return {
        "id": topic.name,
        "shortDescription": _message(topic.summary),
        "fullDescription": _message(description),
        "help": _message(f"{topic.summary}\n\n{topic.advice}"),
    }


def _lines(path: Path, contents: bytes | None) -> list[str]:
    try:
        if contents is None:
            with path.open("rb") as file:
                contents = file.read(MAX_CODE_BYTES + 1)
        return split_lines(Script(contents).text)
    except (OSError, InputError):
        return []


def _result(note: Note, lines: list[str]) -> dict[str, Any]:
    path, line, column = note.repository_path, note.line or 1, note.column or 1
    artifact = {"uri": path.as_uri() if path.is_absolute() else quote(os.fsencode(path.as_posix()))}
    length = len("".join(lines[line - 1 : line]).rstrip())
    region = {"startLine": line, "startColumn": column, "endLine": line, "endColumn": max(column, length) + 1}
    result = {
        "ruleId": note.topic.name,
        "level": note.level,
        "message": _message(note.text),
        "locations": [{"physicalLocation": {"artifactLocation": artifact, "region": region}}],
    }
    if not note.replacements:
        return result
    change = {"artifactLocation": artifact, "replacements": [_replacement(each) for each in note.replacements]}
    return {**result, "fixes": [{"artifactChanges": [change]}]}


def _replacement(replacement: Replacement) -> dict[str, Any]:
    region = {
        "startLine": replacement.line,
        "startColumn": replacement.column,
        "endLine": replacement.end_line,
        "endColumn": replacement.end_column,
    }
    return {"deletedRegion": region, "insertedContent": {"text": replacement.new}}
