"""Turns what a watched run showed into the next edits of a migrated file."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

from deinplace.legacy.family import Family
from deinplace.legacy.inference.facts import InferredFacts
from deinplace.legacy.notes import ToDo, open_notes
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.proposals import Listed, fitted
from deinplace.legacy.remedies import dtypes, python, scalars, shapes, vision
from deinplace.legacy.remedies.settling import answer
from deinplace.legacy.rulings import Ruling
from deinplace.legacy.signs import marker
from deinplace.legacy.witness import Witness
from deinplace.records.watching import WatchedRun
from deinplace.syntax.code import Code
from deinplace.transforms.editing.edits import Proposal

REMEDIES = (*scalars.REMEDIES, *shapes.REMEDIES, *dtypes.REMEDIES, *python.REMEDIES, *vision.REMEDIES)
_GONE_BY_04 = ("legacy-before-broadcasting", "legacy-ranks")
_BROADCASTS = ("legacy-before-broadcasting", "legacy-loss-shapes")


class Progress(NamedTuple):
    proposals: list[Proposal]
    closes: dict[ToDo, Proposal | None]
    """The entries of the to-do list that are answered, each with its edit if it needs one."""


class Finisher:
    """Reads one run's evidence about one file. The text is today's, so no inference under the old meanings is used."""

    def __init__(self, code: Code, family: Family, run: WatchedRun) -> None:
        self._file = OldFile(code, family, InferredFacts())
        self._witness = Witness(self._file, run)
        self._has_failed = run.failed
        self.to_do = open_notes(code)

    def cure(self) -> Progress:
        """Returns the edits of the first remedy that suits the error."""
        is_of_04 = self._file.era == "0.4" or marker("0.4") in self._file.code.text
        for remedy in (remedy for remedy in REMEDIES if not (is_of_04 and remedy.rule in _GONE_BY_04)):
            matches = re.search(remedy.error, self._witness.error, re.DOTALL)
            rulings = list(remedy.propose(self._file, self._witness)) if matches else []
            if rulings and not any(ruling.reason for ruling in rulings):
                proposals = fitted(self._file, [Listed(remedy.rule, replace(each, raises=True)) for each in rulings])
                cured = {ruling.node: proposal for ruling, proposal in zip(rulings, proposals, strict=True)}
                closes: dict[ToDo, Proposal | None] = {e: cured[e.node] for e in self.to_do if e.node in cured}
                return Progress(proposals, closes)
        return Progress([], {})

    def answers(self) -> Progress:
        """Returns what the values that were seen settle.

        A run that failed has not shown them all. It only mends a broadcast, which may be what made it fail.
        """
        found = {entry: each for entry in self.to_do if (each := answer(self._file, self._witness, entry))}
        if self._has_failed:
            found = {entry: each for entry, each in found.items() if entry.rule in _BROADCASTS and each is not True}
        edits = {entry: Listed(entry.rule, each) for entry, each in found.items() if isinstance(each, Ruling)}
        proposals = dict(zip(edits, fitted(self._file, list(edits.values())), strict=True))
        return Progress(list(proposals.values()), {entry: proposals.get(entry) for entry in found})
