"""Tells when a costly look at a scenario's memory or graph would only repeat earlier ones."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Generic, TypeVar

from ..execution.recipes import TENSORS, Scenario
from .judging import Behaviour

Seen = TypeVar("Seen")


class Repeats(Generic[Seen]):
    """What was seen in each scenario so far.

    Which tensors share memory follows from the statements that run, the shapes and the setting, and not from the size
    of the numbers. So a scenario is new if its shapes or its setting are, on the path that it takes.
    """

    def __init__(self) -> None:
        self._by_shapes: dict[Hashable, Seen] = {}
        self._settings: set[Hashable] = set()

    def add(self, scenario: Scenario, old: Behaviour, seen: Seen) -> None:
        shapes, setting = _keys(scenario, old)
        self._by_shapes.setdefault(shapes, seen)
        self._settings.add(setting)

    def like(self, scenario: Scenario, old: Behaviour) -> Seen | None:
        """Returns what was seen with the same shapes, if the scenario is not new."""
        shapes, setting = _keys(scenario, old)
        return self._by_shapes.get(shapes) if setting in self._settings else None


def _keys(scenario: Scenario, old: Behaviour) -> tuple[Hashable, Hashable]:
    recipe, setting = scenario.recipe, scenario.setting
    path = recipe.callee(), scenario.helper, old.raises, frozenset(old.run.trace.hits)
    options = [
        (place, repr(spec)) for place, spec in recipe.walk() if spec.kind not in ("size", *TENSORS) and not spec.parts
    ]
    layout = "transposed" if setting.data == "transposed" else ""
    return (path, repr(recipe)), (path, tuple(options), setting._replace(seed=0, data=layout))
