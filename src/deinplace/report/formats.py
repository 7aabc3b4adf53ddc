"""The report of `check` or `fix`, in the format asked for."""

from __future__ import annotations

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Literal

from deinplace.records import Rule
from deinplace.report.wording import shown
from deinplace.results import Outcome

Format = Literal["text", "json", "sarif", "github", "markdown"]
SHOW_EDITS = ("json", "sarif", "markdown")


def render(outcome: Outcome, form: Format, rules: Mapping[str, Rule], *, verbose: bool = False) -> str:
    from deinplace.report import github, markdown, notes, sarif, text

    match form:
        case "text":
            return text.findings_report(outcome, verbose=verbose)
        case "json":
            return json_document(
                findings=[asdict(finding) | {"path": shown(finding.path)} for finding in outcome.findings],
                errors=[{"path": shown(file.path), "message": file.error} for file in outcome.failures],
                eras={shown(file.path): file.era for file in outcome.files if file.era},
            )
        case "sarif":
            return sarif.sarif(notes.outcome_notes(outcome), rules)
        case "github":
            return github.commands(notes.outcome_notes(outcome))
        case "markdown":
            return markdown.findings_document(outcome)


def json_document(**members: object) -> str:
    return json.dumps({"version": 1, **members}, indent=2) + "\n"
