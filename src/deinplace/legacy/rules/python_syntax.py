"""Describes the conversion of Python 2's syntax, which `legacy/python2/` does before the file can be parsed."""

from __future__ import annotations

from deinplace.legacy.entries import legacy_rule

RULE = legacy_rule(
    "legacy-python-syntax",
    lambda _: (),
    "The syntax of Python 2 becomes that of Python 3",
    "It covers `print` and `exec` as statements, `except E, e`, `raise E, text`, backticks, `<>`, old literals, "
    "tuples as parameters, and tabs mixed with spaces.",
    'print "loss", 0.5',
    *('print "loss", 0.5', 'print("loss", 0.5)'),
)
