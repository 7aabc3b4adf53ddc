"""What a rule offers, with the message that explains the write."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from dataclasses import replace

from deinplace.analysis.facts import Purpose, SiteFacts
from deinplace.records.reasons import Reason, ReasonKind
from deinplace.records.verdicts import DoubtKind
from deinplace.syntax.layout import FUNCTIONS
from deinplace.transforms.editing.edits import Edit, Proposal
from deinplace.transforms.editing.expectations import expected_error
from deinplace.transforms.editing.sites import Rewrite, Site

_OBSTACLES_IN_SIGHT = frozenset(
    {ReasonKind.STALE_VARIABLE, ReasonKind.STALE_ENTRY, ReasonKind.STALE_OPERAND, ReasonKind.PASSED_TWICE}
)
"""With any other, the tensor also lives where the analysis does not see all that saves it."""
_GIVING_UP = (ReasonKind.GAVE_UP, ReasonKind.GAVE_UP_ON_USER)


def proposal(rule: str, rewrite: Rewrite, cures: Sequence[Edit]) -> Proposal:
    sites = [site for site in rewrite.sites if site.deserves_finding]
    site = next((site for site in sites if site.facts.likely_error), sites[0])
    obstacles = (obstacle for member in rewrite.sites for obstacle in member.facts.obstacles)
    obstacle = min(obstacles, key=lambda reason: reason.sentence(site.code.path), default=None)
    needs_advice = site.facts.likely_error and not (rewrite.candidates or cures)
    reasons = site.facts.unread or obstacle or rewrite.reason, _advice(site.facts) if needs_advice else None
    candidates = (*rewrite.candidates, *cures)
    is_idle = all(_is_idle(member.facts) for member in sites)
    is_trained = any(member.facts.purpose is Purpose.TRAINING for member in sites)
    candidates = tuple(
        replace(each, only_to_cure=True) if is_idle or (each.is_heavy and not is_trained) else each
        for each in candidates
    )
    return Proposal(
        rule,
        site.code.path,
        site.node.lineno,
        site.code.column(site.node),
        _message(site, sites),
        likely_error=site.facts.likely_error,
        candidates=candidates,
        static="unsafe" if obstacle else site.facts.static,
        reasons=tuple(filter(None, reasons)),
        deliberate=is_idle or not any(member.facts.recorded or member.facts.unread for member in sites),
        beside_unlisted_writes=site.subject.scope_of(site.node) in site.subject.scopes_with_unlisted_writes,
        expected=tuple(expected_error(member) for member in sites if member.facts.likely_error),
        given_up=tuple(sorted({name for member in sites for name in _given_up(member.facts)})),
    )


def _is_idle(facts: SiteFacts) -> bool:
    """Whether the project gives no sign that autograd ever records a write."""
    return facts.purpose is Purpose.INFERENCE or (facts.purpose is Purpose.NOT_SHOWN and not facts.is_on_floats)


def _advice(facts: SiteFacts) -> Reason:
    if facts.on_leaf:
        return ReasonKind.USE_NO_GRAD()
    if facts.forward_error == ReasonKind.ONE_OF_MANY_VIEWS():
        return ReasonKind.USE_SLICING()
    return ReasonKind.USE_CLONE()


def _given_up(facts: SiteFacts) -> list[str]:
    reasons = facts.unread, *(doubt.reason for doubt in facts.doubts)
    return [reason.name for reason in reasons if reason and reason.kind in _GIVING_UP]


def _cannot_raise(facts: SiteFacts) -> bool:
    """Whether the analysis saw all that holds the tensor, and nothing that saves it."""
    return not (
        facts.unread
        or facts.suspects
        or facts.may_be_saved_unseen
        or any(doubt.kind is not DoubtKind.FORM for doubt in facts.doubts)
        or any(obstacle.kind not in _OBSTACLES_IN_SIGHT for obstacle in facts.obstacles)
    )


def _message(site: Site, group: Sequence[Site]) -> Reason:
    facts = site.facts
    holder = site.subject.parents[site.node] if facts.is_flag else site.node
    holder = site.subject.parents[holder] if isinstance(holder, ast.keyword) else holder
    shown = holder if isinstance(holder, ast.Call | ast.AugAssign) else site.statement
    quote = "`inplace=True`" if isinstance(shown, FUNCTIONS) else site.subject.quote(shown)
    expected = ReasonKind.LIKELY_TO_RAISE if facts.likely_error else ReasonKind.RAISES_IF_TRAINED
    if facts.forward_error:
        return expected(quote, cause=ReasonKind.REFUSED(cause=facts.forward_error))
    if not facts.hazards:
        is_harmless = all(_cannot_raise(member.facts) for member in group)
        return ReasonKind.HARMLESS(quote) if is_harmless else ReasonKind.MAY_BE_HARMFUL(quote)
    save = min(facts.hazards, key=lambda save: (save.location, save.operation, save.is_result))
    kind = ReasonKind.OVERWRITES_RESULT if save.is_result else ReasonKind.OVERWRITES_OPERAND
    return expected(quote, cause=kind(save.operation, at=save.location))
