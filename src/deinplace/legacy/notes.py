"""Keeps the to-do list in the files, as comments, since a migrated file no longer shows its old meanings.

A comment holds a checksum of its site's words. It is open for as long as it, and a site with those words, are there.
"""

from __future__ import annotations

import ast
import re
import textwrap
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from difflib import SequenceMatcher

from deinplace.records.places import Splice
from deinplace.syntax.code import Code, Positioned
from deinplace.syntax.layout import Layout
from deinplace.syntax.pairing import LinePairs

_NOTE = re.compile(
    r"^[ \t]*# deinplace: to (?P<verb>do|fix)\[(?P<rule>[\w-]+) (?P<checksum>[0-9a-f]{4})\](?P<says>.*?):?[ \t]*\r?\n"
    r"(?P<reason>(?:[ \t]*#   \S.*\n)*)",
    re.MULTILINE,
)
_WIDTH = 100
_LINES_SEARCHED = 10
"""Beyond the statement below a comment, since an edit may put statements between them."""
_COMPARED = 300


@dataclass(frozen=True)
class ToDo:
    """A site that is left to a person."""

    rule: str
    node: Positioned
    says: str
    """What follows the quoted code."""
    reason: str
    raises: bool


def open_notes(code: Code) -> list[ToDo]:
    """Returns what the comments of a file leave to do."""
    layout, found = Layout(code), list[ToDo]()
    for note in _notes(code):
        line = code.line_at(note.start())
        below = [node for node in _sites(code) if node.lineno > line]
        first = next((node for node in below if isinstance(node, ast.stmt)), None)
        end = (first.end_lineno or 0) + _LINES_SEARCHED if first else 0
        taken = {each.node for each in found if each.rule == note["rule"]}
        fitting = (node for node in below if node.lineno <= end and _checksum(layout, node) == note["checksum"])
        if site := next((node for node in fitting if node not in taken), None):
            reason = " ".join(part.strip()[1:].strip() for part in note["reason"].splitlines())
            found.append(ToDo(note["rule"], site, note["says"].strip(), reason, note["verb"] == "fix"))
    return found


def followed(to_do: Iterable[ToDo], before: Code, after: Code) -> Iterator[ToDo]:
    """Yields each entry with the site that its own has become in an edited version, or else with a statement there."""
    pairs, layout, sites = LinePairs(before.text, after.text), Layout(after), _sites(after)
    for entry in to_do:
        lines = pairs.successors_from(entry.node.lineno)
        near = [node for node in sites if node.lineno in lines] or sites[:1]
        alike = [node for node in near if type(node) is type(entry.node)] or list(map(layout.statement_of, near))
        text, column = before.segment(entry.node)[:_COMPARED], before.column(entry.node)
        ranking = [
            (SequenceMatcher(None, text, after.segment(node)[:_COMPARED]).ratio(), -abs(after.column(node) - column))
            for node in alike
        ]
        if alike:
            yield replace(entry, node=alike[ranking.index(max(ranking))])


def noting(code: Code, to_do: Iterable[ToDo]) -> list[Splice]:
    """Returns the splices that replace a file's comments by those for some entries."""
    layout = Layout(code)
    splices = [Splice(*note.span(), "") for note in _notes(code)]
    for entry in dict.fromkeys(to_do):
        statements = (node for node in (entry.node, *layout.ancestors(entry.node)) if isinstance(node, ast.stmt))
        statement = next(filter(None, (_line_opener(layout, node) for node in statements)))
        indent, start = code.indent(statement) or "", code.above(statement)
        head = f"to {'fix' if entry.raises else 'do'}[{entry.rule} {_checksum(layout, entry.node)}] {entry.says}:"
        reason = textwrap.wrap(entry.reason, _WIDTH - min(len(indent), _WIDTH // 2), break_on_hyphens=False)
        lines = [f"# deinplace: {head}", *(f"#   {line}" for line in reason)]
        splices.append(Splice(start, start, "".join(indent + line + code.newline(statement) for line in lines)))
    return sorted(splices, key=lambda splice: (splice.start, splice.end))


def _line_opener(layout: Layout, statement: ast.stmt) -> ast.stmt | None:
    """Returns the statement, or the sibling before it, that begins its line."""
    block = layout.block_of(statement)
    earlier = reversed(block[: block.index(statement) + 1])
    return next((each for each in earlier if layout.code.indent(each) is not None), None)


def _notes(code: Code) -> list[re.Match[str]]:
    if "# deinplace: to " not in code.text:
        return []
    strings = [code.span(node) for node in ast.walk(code.tree) if isinstance(node, ast.Constant | ast.JoinedStr)]
    return [note for note in _NOTE.finditer(code.text) if not any(a <= note.start() < b for a, b in strings)]


def _sites(code: Code) -> list[Positioned]:
    """Returns the nodes that have a position, in order, and the outer ones first."""
    nodes = (node for node in ast.walk(code.tree) if isinstance(node, Positioned))
    return sorted(nodes, key=lambda node: (node.lineno, node.col_offset))


def _checksum(layout: Layout, site: Positioned) -> str:
    """Returns one for the site's kind, names, constants and operators, and the method that is called on it."""
    words = {type(site).__name__, "." + getattr(layout.parents[site], "attr", "")}
    for node in ast.walk(site):
        if isinstance(node, ast.Constant):
            words.add(ascii(node.value))
        elif isinstance(node, ast.operator | ast.unaryop | ast.cmpop):
            words.add(type(node).__name__)
        else:
            words.update(getattr(node, field, None) or "" for field in ("id", "attr", "arg", "name"))
    return f"{zlib.crc32(' '.join(sorted(words)).encode()) & 0xFFFF:04x}"
