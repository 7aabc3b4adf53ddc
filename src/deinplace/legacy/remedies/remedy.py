"""A cure for one kind of error."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from deinplace.legacy.old_file import OldFile
from deinplace.legacy.rulings import Rulings
from deinplace.legacy.witness import Witness


class Remedy(NamedTuple):
    rule: str
    error: str
    """A regular expression that the exception's class and message must hold."""
    propose: Callable[[OldFile, Witness], Rulings]
    """Yields an edit only where the values that were seen had a meaning before."""
