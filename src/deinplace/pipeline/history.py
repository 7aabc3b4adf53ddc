"""What the rounds of edits have made of one file, told in the positions of its original."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import unified_diff
from functools import partial
from itertools import islice
from typing import get_args

from deinplace.pipeline.decision import Decision
from deinplace.pipeline.draft import splices_for
from deinplace.pipeline.fingerprints import offset_of
from deinplace.project.source import Source, split_lines
from deinplace.records.places import Splice
from deinplace.records.reasons import ReasonKind
from deinplace.records.results import Basis, Finding, Fingerprint, GivenUp, Replacement
from deinplace.records.verdicts import Raises
from deinplace.syntax.code import Code, apply
from deinplace.syntax.splicing import compose, origin, overlaid
from deinplace.transforms.editing.edits import Proposal


@dataclass(frozen=True)
class _Entry:
    finding: Finding
    flat: Sequence[Splice]
    """Its edit, as splices into the original."""


class History:
    def __init__(self, source: Source, code: Code, *, fixing: bool, spelt: bool) -> None:
        """Starts with no edit made. `spelt` says that the findings are to show their edits."""
        self.source, self.code = source, code
        self.edited = source
        self.rounds = 0
        self.basis = Basis()
        self._fixing, self._spelt = fixing, spelt
        self._made: list[Splice] = []
        self._entries: list[_Entry] = []
        self._uncured: list[Finding] = []
        self._ran_well: set[int] = set()
        """The offsets of the writes that a run has shown to need no cure."""
        self.given_up: dict[str, GivenUp] = {}
        self.older: list[Fingerprint] = []
        self._older_at: dict[int, bool] = {}
        """For the offset of each write that is not new, whether it was a likely error."""

    def begin(self, proposals: Sequence[Proposal], old: Mapping[int, Fingerprint]) -> list[Proposal]:
        """Takes in the original's proposals, and the indices of those that are not new. Returns the others."""
        for proposal in proposals:
            place = self.source.place(proposal.line)
            for name in proposal.given_up:
                message = ReasonKind.GAVE_UP(name).sentence(proposal.path)
                self.given_up.setdefault(name, GivenUp(proposal.path, place.line, place.cell, message))
        self.older = list(old.values())
        self._older_at = {offset_of(self.code, proposals[index]): each.likely_error for index, each in old.items()}
        return [proposal for index, proposal in enumerate(proposals) if index not in old]

    def without_older(self, code: Code, proposals: Sequence[Proposal], *, minimal: bool) -> list[Proposal]:
        """Returns a later round's proposals less those that are not new, unless an edit has made one a likely error."""

        def is_new(proposal: Proposal) -> bool:
            is_for_cure = minimal or all(each.only_to_cure for each in proposal.candidates)
            if is_for_cure and not proposal.likely_error and self._origin(code, proposal) in self._ran_well:
                return False
            was_error = self._older_at.get(self._origin(code, proposal))
            return was_error is None or (proposal.likely_error and not was_error)

        return list(filter(is_new, proposals))

    def note(self, code: Code, decisions: Sequence[Decision]) -> None:
        """Takes in a round's decisions on `code`. What a later round leaves, the first has reported.

        But a likely error that outlives its edit is reported again, unless a run has shown the cure.
        """
        edited = (entry.finding for entry in self._entries if entry.finding.fixable)
        unproved = {_position(finding) for finding in edited if finding.run != "repaired"}
        left = (self._finding(code, each) for each in decisions if unproved and each.likely_error and not each.edit)
        self._uncured = [finding for finding in left if _position(finding) in unproved]
        for decision in decisions:
            # No earlier round has reported a write that was not new, and that an edit has broken.
            if decision.edit or not self.rounds or self._origin(code, decision.proposal) in self._older_at:
                self._add(code, decision)

    def note_clean_runs(self, code: Code, decisions: Sequence[Decision]) -> None:
        """Remembers the writes that ran without an error, so that no later round seeks a cure for them."""
        clean = (each for each in decisions if each.reason and each.reason.kind is ReasonKind.RAN_WITHOUT_ERROR)
        self._ran_well.update(self._origin(code, each.proposal) for each in clean)

    def rests_on(self, basis: Basis) -> None:
        self.basis |= basis

    def advance(self, flat: Sequence[Splice], edited: Source) -> None:
        """Ends a round whose splices gave `edited`."""
        self._made = overlaid(self._made, compose(self.code.text, self._made, flat))
        self.edited = edited
        self.rounds += 1

    def findings(self) -> tuple[Finding, ...]:
        first = tuple(
            replace(entry.finding, replacements=tuple(map(self._replacement, entry.flat)), diff=self._diff(entry.flat))
            if entry.flat and self._spelt
            else entry.finding
            for entry in self._entries
        )
        return (*first, *self._uncured)

    def _add(self, code: Code, decision: Decision) -> None:
        finding = self._finding(code, decision)
        flat = splices_for(code, [decision.edit]) if decision.edit and self._spelt else []
        entry = _Entry(finding, compose(self.code.text, self._made, flat))
        for index, earlier in enumerate(self._entries if self.rounds else ()):
            if _position(earlier.finding) == _position(finding):
                self._entries[index] = _merged(earlier, entry)
                return
        self._entries.append(entry)

    def _finding(self, code: Code, decision: Decision) -> Finding:
        proposal, edit, verdict = decision.proposal, decision.edit, decision.verdict
        offset = self._origin(code, proposal)
        weighed = edit or decision.refused
        reasons = [] if edit else [*filter(None, [decision.reason]), *proposal.reasons]
        own_line = partial(self._original_line, code)
        return Finding(
            proposal.rule,
            proposal.path,
            *self._line_and_column(offset),
            decision.message.sentence(code.path, own_line),
            static=weighed.static if weighed else proposal.static,
            cell=self.source.place(self.code.line_at(offset)).cell,
            likely_error=decision.likely_error,
            fixable=edit is not None,
            fixed=self._fixing and edit is not None,
            run=verdict.run if verdict else "not-run",
            evidence=verdict.detail if verdict else "",
            reason="; ".join(reason.sentence(code.path, own_line) for reason in reasons),
            stops_mutating=edit.stops_mutating if edit else (),
            missing_imports=verdict.missing_imports if verdict else (),
            undefined_names=verdict.undefined_names if verdict else (),
            raises=decision.raises,
            idle_setting=edit.idle_setting if edit else "",
        )

    def _origin(self, code: Code, proposal: Proposal) -> int:
        return origin(self.code.text, self._made, offset_of(code, proposal))

    def _original_line(self, code: Code, line: int) -> str:
        """Returns a line of `code` as the reader finds it: in the file before any edit, and in its cell."""
        offset = origin(self.code.text, self._made, code.line_starts[min(line, len(code.line_starts)) - 1])
        return str(self.source.place(self.code.line_at(offset)))

    def _replacement(self, splice: Splice) -> Replacement:
        start, end = self._line_and_column(splice.start), self._line_and_column(splice.end)
        return Replacement(*start, *end, self.code.text[splice.start : splice.end], splice.replacement)

    def _diff(self, flat: Sequence[Splice]) -> tuple[str, ...]:
        text, starts = self.code.text, self.code.line_starts
        start, last = starts[self.code.line_at(flat[0].start) - 1], self.code.line_at(flat[-1].end)
        end = starts[last] if last < len(starts) else len(text)
        old, new = split_lines(text[start:end]), split_lines(apply(text, flat, start, end))
        hunks = islice(unified_diff(old, new, n=0), 2, None)
        return tuple(line.rstrip("\r\n") for line in hunks if not line.startswith("@"))

    def _line_and_column(self, offset: int) -> tuple[int, int]:
        line = self.code.line_at(offset)
        return self.source.place(line).line, offset - self.code.line_starts[line - 1] + 1


def _position(finding: Finding) -> tuple[int | None, int, int]:
    return finding.cell, finding.line, finding.column


def _merged(earlier: _Entry, later: _Entry) -> _Entry:
    """Returns one entry for a write that two rounds dealt with. It is as sure as the less sure of its edits."""
    first, second = earlier.finding, later.finding
    worse = min(first, second, key=lambda finding: get_args(Raises).index(finding.raises))
    described = partial(replace, message=worse.message, likely_error=worse.likely_error, raises=worse.raises)
    if not first.fixable:
        return _Entry(described(second), later.flat)
    unrun = [each for each in (first, second) if each.run == "not-run"]
    witness = unrun[0] if unrun else second if (first.run, second.run) == ("equal", "repaired") else first
    finding = described(
        first,
        static="safe" if first.static == second.static == "safe" else "unknown",
        run=witness.run,
        evidence=witness.evidence,
        stops_mutating=tuple(sorted({*first.stops_mutating, *second.stops_mutating})),
        missing_imports=witness.missing_imports,
        undefined_names=witness.undefined_names,
        idle_setting=first.idle_setting or second.idle_setting,
    )
    return _Entry(finding, overlaid(earlier.flat, later.flat))
