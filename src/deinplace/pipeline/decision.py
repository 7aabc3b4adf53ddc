"""Which of a file's proposed edits are written."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass

from deinplace.records.reasons import Reason, ReasonKind
from deinplace.records.verdicts import DoubtKind, Raises, Verdict
from deinplace.transforms.editing.edits import Edit, Proposal

CheckEdits = Callable[[Sequence[Edit], bool], Sequence[Verdict]]
"""Runs a set of edits. The flag says that an edit may be kept only if it cures an error."""


@dataclass(frozen=True)
class Policy:
    unsafe_fixes: bool = False
    minimal: bool = False
    failing_lines: Collection[int] = ()
    """Lines whose write broke a real run. A run that does not reproduce this does not clear them."""


@dataclass
class Decision:
    proposal: Proposal
    pending: list[Edit]
    """The candidates not yet refused. In the end the first, if any, is written."""
    likely_error: bool
    verdict: Verdict | None = None
    """Of the edit that is written, or else of `refused`."""
    refused: Edit | None = None
    reason: Reason | None = None
    raised: bool = False
    """A run ended in an error that one of its candidates cured."""

    @property
    def edit(self) -> Edit | None:
        return self.pending[0] if self.pending else None

    @property
    def raises(self) -> Raises:
        if self.likely_error:
            return "seen" if self.raised else "likely"
        # An error that no single edit is credited with may be this write's.
        is_suspect = self.verdict is not None and self.verdict.run == "repaired"
        return "never" if self.proposal.message.kind is ReasonKind.HARMLESS and not is_suspect else "unknown"

    @property
    def message(self) -> Reason:
        """The proposal's message, corrected by what the runs showed."""
        expected = self.proposal.message
        if self.raises == "seen":
            return ReasonKind.RAISED(expected.name, cause=expected.cause or ReasonKind.ENDS_WITH_EDIT())
        if self.raises == "unknown" and expected.kind in (ReasonKind.LIKELY_TO_RAISE, ReasonKind.HARMLESS):
            return ReasonKind.MAY_BE_HARMFUL(expected.name)
        return expected

    def refuse(self, reason: Reason, remaining: list[Edit]) -> None:
        self.refused, self.reason, self.pending = self.pending[0], reason, remaining


def decide(proposals: Sequence[Proposal], policy: Policy, check: CheckEdits | None) -> list[Decision]:
    decisions = [
        Decision(proposal, [edit for edit in proposal.candidates if edit.static != "unsafe"], proposal.likely_error)
        for proposal in proposals
    ]
    if check is None:
        for decision in decisions:
            while decision.pending and _refuse_unrun(decision, policy):
                pass
        return decisions
    # Edits interact, so the verdicts that count are those of the very set that is written.
    compared: list[Edit] = []
    while live := [decision for decision in decisions if _has_candidate_to_run(decision, policy)]:
        edits = [decision.pending[0] for decision in live]
        if edits == compared:
            break
        verdicts = check(edits, policy.minimal or any(edit.only_to_cure for edit in edits))
        cure_found = any(verdict.cures for verdict in verdicts)
        compared = [edit for edit, verdict in zip(edits, verdicts, strict=True) if verdict.run != "different"]
        for decision, verdict in zip(live, verdicts, strict=True):
            _weigh(decision, verdict, policy, cure_found)
    return decisions


def _has_candidate_to_run(decision: Decision, policy: Policy) -> bool:
    """Refuses the leading candidates whose doubts no run can clear, and says whether one is left."""
    while (edit := decision.edit) and DoubtKind.UNTESTABLE in edit.doubt_kinds and not policy.unsafe_fixes:
        decision.verdict = None
        decision.refuse(_unsettled(edit), decision.pending[1:])
    return bool(decision.pending)


def _unsettled(edit: Edit) -> Reason:
    kind = ReasonKind.UNTESTABLE if DoubtKind.UNTESTABLE in edit.doubt_kinds else ReasonKind.UNSETTLED
    return kind(cause=edit.doubt)


def _weigh(decision: Decision, verdict: Verdict, policy: Policy, cure_found: bool) -> None:
    """Takes in a verdict on the current candidate, and refuses that candidate or lets it stand."""
    edit = decision.pending[0]
    decision.verdict = verdict
    decision.likely_error |= verdict.cures
    decision.raised |= verdict.cures
    # Where an error went away and no single edit is credited, several may each be enough: keep them.
    needed = verdict.cures or (verdict.run == "repaired" and not cure_found)
    is_wanted = needed or decision.proposal.line in policy.failing_lines or not (edit.only_to_cure or policy.minimal)
    if verdict.run == "different":
        kind = ReasonKind.DIFFERENT_THOUGH_SAFE if edit.static == "safe" else ReasonKind.DIFFERENT
        decision.refuse(kind(), decision.pending[1:])
    elif verdict.run == "not-run":
        _refuse_unrun(decision, policy)
    elif not is_wanted and all(error.is_ruled_out(verdict.passes) for error in decision.proposal.expected):
        decision.likely_error = decision.raised = False
        decision.refuse(ReasonKind.RAN_WITHOUT_ERROR(), [])
    elif not (edit.doubt_kinds <= verdict.tested or policy.unsafe_fixes):
        decision.refuse(_unsettled(edit), decision.pending[1:])
    elif edit.needs_seen_error and not is_wanted:
        decision.refuse(ReasonKind.ERROR_NOT_SEEN(), decision.pending[1:])


def _refuse_unrun(decision: Decision, policy: Policy) -> bool:
    """Weighs the current candidate without the evidence of a run."""
    edit, *others = decision.pending
    if (edit.only_to_cure or policy.minimal) and not decision.likely_error:
        reason = ReasonKind.NO_ERROR_EXPECTED()
    elif edit.needs_seen_error:
        reason = ReasonKind.ERROR_NOT_SEEN()
    elif edit.static == "unknown" and not policy.unsafe_fixes:
        reason = _unsettled(edit)
    elif edit.is_heavy and not (decision.likely_error or policy.unsafe_fixes):
        reason = ReasonKind.HEAVY_AND_UNRUN()
    else:
        return False
    decision.refuse(reason, [other for other in others if other.static == "safe" or policy.unsafe_fixes])
    return True
