"""The text of IPython's cells: their bodies, and the global names that they read and bind."""

from __future__ import annotations

import json
import re
import symtable
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from deinplace.project.notebook import Notebook
from deinplace.project.source import parsing

_HEADER = re.compile(r"(?:\s*%%(?:deinplace|time|capture|prun)\b.*\n?)+")
_ASYNC = re.compile(r"\b(?:async|await) +")  # A cell may have these at its top level, and a module may not.
_OUR_LINE = re.compile(r"^[ \t]*%%deinplace\b.*\n?", re.MULTILINE)


class Globals(NamedTuple):
    read: frozenset[str]
    bound: frozenset[str]
    imported: frozenset[str]


def body(cell: str) -> str:
    """Returns a cell without the cell magics that only wrap its Python."""
    header = _HEADER.match(cell)
    return cell[header.end() :] if header else cell


def without_our_magic(cell: str) -> str:
    return _OUR_LINE.sub("", cell, count=1)


def as_notebook(cells: Sequence[str]) -> bytes:
    """Returns cells as a notebook's file. As in a kernel, an error in an earlier one does not end its run."""
    tags = [*[["raises-exception"]] * (len(cells) - 1), []]
    described = [
        {"cell_type": "code", "metadata": {"tags": own}, "source": cell} for cell, own in zip(cells, tags, strict=False)
    ]
    return json.dumps({"cells": described}).encode()


def globals_of(cell: str) -> Globals | None:
    """Returns the names of a cell, or None if it does not compile."""
    text = Notebook(as_notebook([body(cell)])).text
    try:
        with parsing(text):
            table = symtable.symtable(_ASYNC.sub("", text), "<cell>", "exec")
    except (SyntaxError, ValueError):
        return None
    own = table.get_symbols()
    return Globals(
        frozenset(each.get_name() for each in (*own, *_inner_globals(table)) if each.is_referenced()),
        frozenset(each.get_name() for each in own if each.is_assigned()),
        frozenset(each.get_name() for each in own if each.is_imported()),
    )


def _inner_globals(table: symtable.SymbolTable) -> Iterator[symtable.Symbol]:
    for child in table.get_children():
        yield from (symbol for symbol in child.get_symbols() if symbol.is_global())
        yield from _inner_globals(child)
