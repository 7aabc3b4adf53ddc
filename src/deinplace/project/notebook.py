"""A Jupyter notebook as one Python text. Edits go into its JSON strings, and every other byte stays."""

from __future__ import annotations

import json
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from deinplace.project.errors import InputError
from deinplace.project.magics import as_python
from deinplace.project.source import MAX_CODE_BYTES, TOO_LARGE, Place, split_lines
from deinplace.records.places import Splice
from deinplace.syntax.code import apply

MAX_NOTEBOOK_BYTES = 100 << 20
_GAP = re.compile(r"[\s,:]*")
_JSON_CHARACTER = re.compile(r"\\u[dD][89abAB]..\\u[dD][c-fC-F]..|\\u....|\\.|.", re.DOTALL)
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class _Line:
    cell: int
    """Counted from 1, among cells of every type."""
    number: int
    offset: int
    """Of its first character in the cell's source, after the margin."""
    text: str
    margin: str
    """What IPython takes off the line before it runs an indented cell."""
    masked: bool


class _Cell(NamedTuple):
    source: str
    in_databricks: bool
    is_foreign: bool


class _JsonSpan(NamedTuple):
    start: int
    end: int


def is_notebook(path: Path) -> bool:
    return path.suffix.lower() == ".ipynb"


class Notebook:
    """The `Source` of an `.ipynb` file: its code cells, joined, with their magics masked."""

    def __init__(self, data: bytes) -> None:
        if len(data) > MAX_NOTEBOOK_BYTES:
            raise InputError(f"too large: the limit for a notebook is {MAX_NOTEBOOK_BYTES >> 20} MB")
        self.data = data
        cells = _code_cells(data)
        if sum(len(cell.source) for cell in cells.values()) > MAX_CODE_BYTES:
            raise InputError(TOO_LARGE)
        self._lines = [line for number, cell in cells.items() for line in _lines_of(number, cell)]
        self._starts = [0, *accumulate(len(line.text) for line in self._lines)]
        self.text = "".join(line.text for line in self._lines)

    def place(self, line: int) -> Place:
        found = self._lines[min(line, len(self._lines)) - 1]
        return Place(found.number, found.cell)

    @property
    def cells(self) -> dict[int, str]:
        """The source of each code cell as it was written, by the cell's number."""
        cells = enumerate(json.loads(self.data)["cells"], 1)
        return {number: "".join(cell["source"]) for number, cell in cells if cell["cell_type"] == "code"}

    def can_edit(self, splice: Splice) -> bool:
        """Whether a splice stays within one cell, and touches no magic."""
        lines = self._lines[self._index(splice.start) : bisect_left(self._starts, splice.end)]
        return len({line.cell for line in lines}) <= 1 and not any(line.masked for line in lines)

    def rewritten(self, flat: Sequence[Splice]) -> bytes:
        document = self.data.decode()
        cells = list(_children(document, _member(document, document.index("{"), "cells")))
        strings: dict[int, _SourceStrings] = {}
        splices = []
        for splice in flat:
            cell = self._lines[self._index(splice.start)].cell
            if cell not in strings:
                strings[cell] = _SourceStrings(document, _member(document, cells[cell - 1].start, "source"))
            splices.append(strings[cell].splice(*self._in_cell(splice)))
        return apply(document, splices).encode()

    def _in_cell(self, splice: Splice) -> tuple[int, int, str]:
        """Returns the start, the end and the text of a splice in its cell's source, where lines have a margin."""
        first, last = self._index(splice.start), self._index(splice.end)
        line, text = self._lines[first], splice.replacement
        last -= self._lines[last].cell != line.cell
        start = line.offset + splice.start - self._starts[first]
        end = self._lines[last].offset + splice.end - self._starts[last]
        if margin := max((each.margin for each in self._lines if each.cell == line.cell), key=len):
            begins_a_line, rest = splice.start in self._starts, self.text[splice.end : self._starts[last + 1]]
            start -= len(line.margin) if start == line.offset else 0
            pieces = f"{text}{rest[:1]}".split("\n")
            indented = (margin + each if each and (n or begins_a_line) else each for n, each in enumerate(pieces))
            text = "\n".join(indented).removesuffix(rest[:1])
        return start, end, text

    def _index(self, offset: int) -> int:
        return min(bisect_right(self._starts, offset), len(self._lines)) - 1


class _SourceStrings:
    """Where the characters of a cell's source lie in the JSON text."""

    def __init__(self, document: str, start: int) -> None:
        is_list = document[start] == "["
        spans = list(_children(document, start)) if is_list else [_value_at(document, start)]
        self._offsets = [
            match.start() for begin, end in spans for match in _JSON_CHARACTER.finditer(document, begin + 1, end - 1)
        ]
        self._offsets.append(spans[-1].end - 1)
        self._line_break = f'",{document[start + 1 : spans[0].start]}"' if is_list else ""
        self._ascii = document.isascii()

    def splice(self, start: int, end: int, text: str) -> Splice:
        length = len(self._offsets) - 1
        if end > length:  # it takes in the line ending that was added to join the cells
            text = ("\n" if start > length else "") + text.removesuffix("\n")
        escaped = "".join(
            json.dumps(line, ensure_ascii=self._ascii)[1:-1] + (self._line_break if line.endswith("\n") else "")
            for line in split_lines(text)
        )
        return Splice(self._offsets[min(start, length)], self._offsets[min(end, length)], escaped)


def _code_cells(data: bytes) -> dict[int, _Cell]:
    try:
        notebook = json.loads(data.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise InputError(f"not a notebook: invalid UTF-8 JSON: {error}") from error
    try:
        metadata = notebook.get("metadata", {})
        language = metadata.get("language_info", {}).get("name") or metadata.get("kernelspec", {}).get("language")
        if "python" not in (language or "python").lower():
            return {}
        cells = enumerate(notebook["cells"], 1)
        return {number: _cell(cell, metadata) for number, cell in cells if cell["cell_type"] == "code"}
    except (AttributeError, KeyError, TypeError) as error:
        raise InputError("not a notebook in format 4; `jupyter nbconvert --to notebook` updates old ones") from error


def _cell(cell: dict[str, Any], of_notebook: dict[str, Any]) -> _Cell:
    own = cell.get("metadata") or {}
    in_databricks = any(key.startswith("application/vnd.databricks") for key in (*of_notebook, *own))
    language = (own.get("vscode") or {}).get("languageId") or own.get("language") or "python"
    return _Cell("".join(cell["source"]), in_databricks, "python" not in str(language).lower())


def _lines_of(number: int, cell: _Cell) -> Iterator[_Line]:
    lines = split_lines(cell.source if cell.source.endswith("\n") or not cell.source else cell.source + "\n")
    offset = 0
    for index, python in enumerate(as_python(lines, in_databricks=cell.in_databricks, is_foreign=cell.is_foreign)):
        yield _Line(number, index + 1, offset + len(python.margin), *python)
        offset += len(lines[index])


def _value_at(document: str, start: int) -> _JsonSpan:
    _, end = _DECODER.raw_decode(document, start)
    return _JsonSpan(start, end)


def _children(document: str, start: int) -> Iterator[_JsonSpan]:
    """The spans of a JSON array's items, or of an object's keys and values in turn."""
    end = start + 1
    while (gap := _GAP.match(document, end)) and document[gap.end()] not in "]}":
        child = _value_at(document, gap.end())
        yield child
        end = child.end


def _member(document: str, start: int, key: str) -> int:
    """Where the value of an object's key starts."""
    spans = _children(document, start)
    return {json.loads(document[slice(*name)]): value.start for name, value in zip(spans, spans, strict=True)}[key]
