"""Names each value that a run lets a caller observe."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple


class Observed(str, Enum):
    """Where a value comes from, with its words in a report."""

    RESULT = "the result"
    ARGUMENT = "the argument"
    STATE = "the state"
    VARIABLE = "the variable"
    INPUT = "input"
    PRINTED = "what is printed"
    FAILURES = "the number of statements that fail"
    GENERATOR = "the random generator's state"
    REPLACED = "the list of parameters that were replaced"
    RETAINING = "the list of tensors that retain their gradient"
    LOOPS = "the length of a training loop"


RESULT, ARGUMENT, STATE, VARIABLE = Observed.RESULT, Observed.ARGUMENT, Observed.STATE, Observed.VARIABLE


class Label(NamedTuple):
    """Where an observed value was found. Its text also seeds the value's random weight in the loss."""

    subject: Observed
    name: str = ""
    second_call: bool = False
    path: str = ""
    """Leads from the named value to a part of it, as in `[0].weight`."""
    outline_path: str | None = None
    """For what has no value to compare, such as a function: leads on to a part of what describes it."""
    is_switch: bool = False
    """It is a variable or an attribute that holds a bool."""
    is_cut: bool = False
    """It was not taken apart to its end."""
    is_type: bool = False
    """It stands for the type of the value."""
    is_gradient: bool = False
    """It stands for the gradient of the value."""

    @property
    def is_opaque(self) -> bool:
        return self.outline_path is not None

    def is_value_of(self, *subjects: Observed) -> bool:
        """Whether it stands for one of these or a part of one, and not for a type or a gradient."""
        return self.subject in subjects and not (self.is_type or self.is_gradient)

    def part(self, step: str, is_switch: bool = False) -> Label:
        """Returns the label of an item or an attribute, given as `[0]` or `.weight`."""
        if self.outline_path is None:
            return self._replace(path=self.path + step, is_switch=is_switch)
        return self._replace(outline_path=self.outline_path + step, is_switch=is_switch)

    def outline(self) -> Label:
        """Returns the label of what describes a value that cannot be compared."""
        return self.part(" (opaque)") if self.is_opaque else self._replace(outline_path="")

    def outlined(self) -> Label:
        """Returns the label of the value that this one helps to describe."""
        return self._replace(outline_path=None, is_switch=False, is_cut=False)

    def __str__(self) -> str:
        words = [
            "the gradient of" if self.is_gradient else "the type of" if self.is_type else "",
            "" if self.is_gradient and self.subject is STATE else self.subject.value,
            self.name,
            "of the second call" if self.second_call else "",
        ]
        outline = f" (opaque){self.outline_path}" if self.is_opaque else ""
        ending = " (a switch)" if self.is_switch else " (cut short)" if self.is_cut else ""
        return " ".join(filter(None, words)) + self.path + outline + ending
