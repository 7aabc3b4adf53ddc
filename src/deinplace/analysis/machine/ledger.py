"""What the analysis learns about each write of the file being judged."""

from __future__ import annotations

import ast
from collections import defaultdict
from typing import NamedTuple

from deinplace.analysis.domain.values import Value
from deinplace.analysis.facts import SiteFacts
from deinplace.records.places import Location
from deinplace.records.reasons import Doubt
from deinplace.syntax.trees import first_line


class Event(NamedTuple):
    """One write. For a layer, the site is its flag and the place is its call."""

    site: ast.AST | None
    location: Location
    reshapes: bool = False


class Sites(dict[ast.AST, SiteFacts]):
    """The facts of each site, which begin when it is first asked for."""

    def __init__(self) -> None:
        self._by_line: dict[int, list[ast.AST]] = {}

    def __missing__(self, site: ast.AST) -> SiteFacts:
        self._by_line.setdefault(getattr(site, "lineno", 0), []).append(site)
        return self.setdefault(site, SiteFacts())

    def within(self, node: ast.stmt | ast.expr) -> list[ast.AST]:
        """Returns the sites on the lines of some code."""
        lines = range(first_line(node), (node.end_lineno or 0) + 1)
        return [site for line in lines for site in self._by_line.get(line, ())]


class Ledger:
    """Gathers what becomes a file's `FileFacts`, which says what each field means."""

    def __init__(self) -> None:
        self.facts = Sites()
        self.seen: defaultdict[ast.AST, list[Value]] = defaultdict(list)
        self.stored: defaultdict[ast.AST, list[Value]] = defaultdict(list)
        self.written_midway: set[int] = set()
        self.uncopyable: set[tuple[ast.AST, bool]] = set()
        self.copy_doubts: dict[ast.AST, Doubt] = {}
        self.catching: set[ast.AST] = set()
