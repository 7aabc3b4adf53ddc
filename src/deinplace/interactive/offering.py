"""Puts together the one cell that brings a cure into the kernel."""

from __future__ import annotations

from collections.abc import Mapping, Set
from typing import NamedTuple

from deinplace.interactive.cells import body, globals_of, without_our_magic


class Offer(NamedTuple):
    text: str
    cured: list[int]
    repeated: list[int]
    """The other cells in it, apart from the traced one."""


def offer(old: Mapping[int, str], new: Mapping[int, str], spoilt: Set[str]) -> Offer:
    """Joins the cured cells, those that build on them, and the traced cell, which is the last.

    A model that was built from the old class would go on running the old code, and a setting that a later cell changed
    would get its old value back. The cells that bind a `spoilt` name are repeated too.
    """
    *earlier, last = old
    cures = {old[number]: text for number, text in new.items() if number in old and text != old[number]}
    new = {number: cures.get(text, text) for number, text in old.items()}  # a cell may have run more than once
    chosen: dict[str, int] = {}
    stale: set[str] = set()
    for number in earlier:
        names = globals_of(new[number])
        if names and (new[number] != old[number] or (names.read | names.bound) & stale or names.bound & spoilt):
            stale |= names.bound
            chosen.setdefault(new[number], number)
    numbers = [*chosen.values(), last]
    cured = [number for number in numbers if new[number] != old[number]]
    parts = (f"# In[{number}]{', cured' * (number in cured)}\n{body(new[number]).strip()}" for number in numbers)
    text = "\n\n".join(parts) if chosen else without_our_magic(new[last]).rstrip()
    return Offer(text, cured, [number for number in chosen.values() if number not in cured])
