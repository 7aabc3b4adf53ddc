"""Operators whose result depends on how their operand lies in memory."""

from __future__ import annotations

import re
from functools import cache

from deinplace.analysis.domain.values import AS_GIVEN, GAPS, STRIDED, Value
from deinplace.analysis.machine.frame import Frame

ADDRESS_MEMORY = frozenset({"as_strided", "as_strided_", "as_strided_scatter", "storage_offset"})
_ASK_FOR_STRIDES = frozenset({"stride", "is_contiguous"})
_VIEWS = frozenset({"view", "view_as", "view_as_complex"})
_DRAWS = re.compile(
    r"dropout|rand\w*_like|bernoulli|rrelu|gumbel|(normal|uniform|random|exponential|cauchy|geometric)_$"
)


def note_use(frame: Frame, name: str, operand: Value) -> None:
    """Tells the writes so far that an operator would notice if their tensor were laid out anew."""
    if not _depends_on_layout(name):
        return
    layout = operand.inherited_layout
    if layout & STRIDED:
        for site in (site for sites in frame.writers.values() for site in sites):
            frame.ledger.facts[site].layout_is_used = True
    if layout & AS_GIVEN and (layout & STRIDED or name not in _VIEWS):  # a new tensor allows any plain view
        frame.rely_on_given_layout()
    if name in ADDRESS_MEMORY or (name in _ASK_FOR_STRIDES and operand.traits & GAPS):
        frame.address(operand, name)


@cache
def _depends_on_layout(name: str) -> bool:
    """Whether it goes by a tensor's strides, or draws random numbers in the order of its memory."""
    return name in ADDRESS_MEMORY | _ASK_FOR_STRIDES | _VIEWS or bool(_DRAWS.search(name.lower()))
