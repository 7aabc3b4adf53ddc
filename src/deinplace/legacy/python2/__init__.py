"""Cures of old syntax, from text to text, and the signs of Python 2. The cures run before a file can be parsed."""

from deinplace.legacy.python2.keywords import cure_async
from deinplace.legacy.python2.statements import cure_python_2, needs_python_2

__all__ = ["cure_async", "cure_python_2", "cure_syntax", "needs_python_2"]


def cure_syntax(text: str) -> str:
    """Returns the text after every cure."""
    return cure_async(cure_python_2(text))
