"""Searches over subsets of a file's edits: those that do no harm, and those that cure an error."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

from deinplace.verify.worker.messages import RewriteOutcome

Compare = Callable[[frozenset[int]], RewriteOutcome]
"""Runs the version that has the edits with these numbers."""


def separate(edits: Sequence[int], compare: Compare, glance: Compare) -> tuple[frozenset[int], dict[int, str]]:
    """Returns a set of edits that shows no difference, and a counterexample for each of the others.

    The search only takes a `glance`, at the runs that have shown a difference. What it keeps is compared in full.
    """
    kept, guilty = frozenset(edits), dict[int, str]()
    while kept and compare(kept).counterexample:
        fewer, found = _sifted(sorted(kept), cache(glance))
        if not found:  # the difference did not come again
            fewer, found = _sifted(sorted(kept), compare)
        kept, guilty = fewer, guilty | found
    return kept, guilty


def _sifted(edits: Sequence[int], compare: Compare) -> tuple[frozenset[int], dict[int, str]]:
    kept: frozenset[int] = frozenset()
    guilty: dict[int, str] = {}

    def admit(group: Sequence[int]) -> None:
        nonlocal kept
        counterexample = compare(kept.union(group)).counterexample
        if not counterexample:
            kept = kept.union(group)
        elif len(group) == 1:
            guilty[group[0]] = counterexample
        else:
            admit(group[: len(group) // 2])
            admit(group[len(group) // 2 :])

    admit(edits)
    # An edit may raise only for want of one that comes after it, or of another that was refused.
    for edit in reversed(list(guilty)):
        admit([edit])
    refused = [edit for edit in guilty if edit not in kept]
    for culprit in refused if 2 < len(refused) <= 8 else ():
        if not compare(rest := kept.union(refused) - {culprit}).counterexample:
            kept = rest
            break
    return kept, {edit: reason for edit, reason in guilty.items() if edit not in kept}


def needed(kept: frozenset[int], tiers: Sequence[Sequence[int]], compare: Compare) -> frozenset[int]:
    """Returns what is left of `kept` after dropping, tier by tier, each edit that no cure depends on."""
    raising = compare(kept).raising

    def drop(group: Sequence[int]) -> None:
        nonlocal kept
        outcome = compare(kept.difference(group))
        if not outcome.counterexample and outcome.raising <= raising:
            kept = kept.difference(group)
        elif len(group) > 1:
            drop(group[len(group) // 2 :])
            drop(group[: len(group) // 2])

    before = None
    while kept != before:  # an edit may be needed only by another that goes later
        before = kept
        for tier in tiers:
            if group := [edit for edit in tier if edit in kept]:
                drop(group)
    return kept
