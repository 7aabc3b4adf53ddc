"""An edit as the verifier sees it, which knows nothing of how its text is made."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from deinplace.records.places import Location, Splice


@dataclass(frozen=True)
class Claim:
    """An edit to verify: the parts of a file that it replaces, and what a run must cover to test it."""

    spans: tuple[tuple[int, int], ...]
    """The characters of the original that the edit replaces."""
    must_run: tuple[Location, ...] = ()
    """Lines of the original, beside the edited ones, that a run must execute."""
    layer_flag: bool = False
    """It changes how a layer is built: it has run only once that layer was called."""
    only_to_cure: bool = False
    at_likely_error: bool = False
    is_proved: bool = False
    """The analysis calls it safe."""


Render = Callable[[Sequence[int]], Sequence[Splice]]
"""Gives the plain-text splices, in order, that make the edits at some positions of a list of claims."""
