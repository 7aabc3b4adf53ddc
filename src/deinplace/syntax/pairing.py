"""Which lines of a text have become which lines of its edited version."""

from __future__ import annotations

from collections import defaultdict
from difflib import SequenceMatcher
from itertools import product

from deinplace.syntax.code import LINE_END


class LinePairs:
    """Pairs each line of code with each one that it may have become. Lines count from 1."""

    def __init__(self, before: str, after: str) -> None:
        self._successors: dict[int, list[int]] = defaultdict(list)
        self._origins: dict[int, list[int]] = defaultdict(list)
        (old_numbers, old_lines), (new_numbers, new_lines) = _code_lines(before), _code_lines(after)
        for _, *bounds in SequenceMatcher(None, old_lines, new_lines).get_opcodes():
            old, new = old_numbers[bounds[0] : bounds[1]], new_numbers[bounds[2] : bounds[3]]
            for first, second in zip(old, new, strict=True) if len(old) == len(new) else product(old, new):
                self._successors[first].append(second)
                self._origins[second].append(first)
        self._old, self._new = (
            dict(zip(old_numbers, old_lines, strict=True)),
            dict(zip(new_numbers, new_lines, strict=True)),
        )

    def successors(self, line: int) -> list[int]:
        return self._successors.get(line, [])

    def successors_from(self, line: int) -> list[int]:
        """Returns those of a line or, if it is gone, of the nearest one that is left."""
        nearest = min(self._successors, key=lambda other: (abs(other - line), -other), default=line)
        return self.successors(nearest)

    def origin(self, line: int) -> int:
        """Returns the old line that is most like a new one. For an added line, that of the line above."""
        line = next((above for above in range(line, 0, -1) if above in self._origins), 0)
        lines = self._origins.get(line, [1])
        if len(lines) == 1:
            return lines[0]
        return max(lines, key=lambda old: SequenceMatcher(None, self._old[old], self._new[line]).ratio())


def _code_lines(text: str) -> tuple[list[int], list[str]]:
    numbered = enumerate(map(str.strip, LINE_END.split(text)), 1)
    lines = {number: line for number, line in numbered if line[:1] not in "#"}
    return list(lines), list(lines.values())
