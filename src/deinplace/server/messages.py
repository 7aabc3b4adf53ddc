"""Findings and edits in the terms of the Language Server Protocol."""

from __future__ import annotations

from collections.abc import Mapping
from difflib import SequenceMatcher
from pathlib import Path

from lsprotocol import types
from pygls.workspace import PositionCodec

from deinplace.project.source import split_lines
from deinplace.records.results import Finding
from deinplace.report.statuses import status
from deinplace.server.documents import Remark

SOURCE = "deinplace"


class Page:
    """A document's text, with the units in which the editor counts its columns."""

    def __init__(self, text: str, codec: PositionCodec) -> None:
        self._lines, self._codec = [*split_lines(text), ""], codec

    def diagnostic(self, remark: Remark, uris: Mapping[Path, str]) -> types.Diagnostic:
        """`uris` has the editor's own names for the open files."""
        finding = remark.finding
        end = len(self._lines[finding.line - 1].rstrip()) + 1
        saves = [
            types.DiagnosticRelatedInformation(
                types.Location(uris.get(save.path) or save.path.as_uri(), _whole_lines(save.line - 1, save.line)),
                "autograd keeps the tensor for backward here",
            )
            for save in remark.saves
        ]
        return types.Diagnostic(
            self._range(finding.line, finding.column, finding.line, end),
            finding.message if finding.fixable else f"{finding.message}\n{status(finding)}",
            types.DiagnosticSeverity.Error if finding.likely_error else types.DiagnosticSeverity.Information,
            code=finding.rule,
            source=SOURCE,
            related_information=saves or None,
        )

    def edits(self, finding: Finding) -> list[types.TextEdit]:
        return [
            types.TextEdit(self._range(each.line, each.column, each.end_line, each.end_column), each.new)
            for each in finding.replacements
        ]

    def edits_to(self, text: str) -> list[types.TextEdit]:
        """Returns the edits of whole lines that give another text. They leave the cursor and the folds in place."""
        new = [*split_lines(text), ""]
        return [
            types.TextEdit(_whole_lines(start, end), "".join(new[new_start:new_end]))
            for kind, start, end, new_start, new_end in SequenceMatcher(None, self._lines, new).get_opcodes()
            if kind != "equal"
        ]

    def _range(self, line: int, column: int, end_line: int, end_column: int) -> types.Range:
        return types.Range(self._position(line, column), self._position(end_line, end_column))

    def _position(self, line: int, column: int) -> types.Position:
        return types.Position(line - 1, self._codec.client_num_units(self._lines[line - 1][: column - 1]))


def title(finding: Finding) -> str:
    """Names a quick fix by the code that it writes, if that is one line."""
    added = [line[1:].strip() for line in finding.diff if line.startswith("+")]
    return f"Rewrite as `{added[0]}`" if len(added) == 1 else f"Rewrite the in-place code ({finding.rule})"


def _whole_lines(start: int, end: int) -> types.Range:
    return types.Range(types.Position(start, 0), types.Position(end, 0))
