"""Verdicts on code that uses names which nothing defines, as a snippet from a forum does."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from deinplace.records.verdicts import Verdict
from deinplace.symbols.stand_ins import Undefined, undefined_in
from deinplace.syntax.code import Code
from deinplace.verify.worker.messages import StandIns

_LACKING = re.compile(r"NameError: name '(\w+)' is not defined|AttributeError: '\w+' object has no attribute '(\w+)'")


def completed(code: Code, verdicts: list[Verdict], check: Callable[[StandIns], list[Verdict]]) -> list[Verdict]:
    """Returns the verdicts, with those that wanted a name replaced by what `check` finds with stand-ins."""
    if not any(map(_lacking, verdicts)):
        return verdicts
    undefined = undefined_in(code)
    again = [_lacking(verdict) in undefined.stood_in for verdict in verdicts]
    if any(again):
        found = check(StandIns(undefined.imports, frozenset(undefined.bases), frozenset(undefined.values)))
        triples = zip(verdicts, found, again, strict=True)
        verdicts = [
            _weakened(second, undefined) if is_new or second.run == "different" else first
            for first, second, is_new in triples
        ]
    return [_named_once(verdict, undefined) for verdict in verdicts]


def _lacking(verdict: Verdict) -> str:
    """Returns the name for want of which an edit did not run, if there is one."""
    found = _LACKING.search(verdict.detail) if verdict.run == "not-run" else None
    return (found[1] or f"self.{found[2]}") if found else ""


def _weakened(verdict: Verdict, undefined: Undefined) -> Verdict:
    """Returns a verdict that clears no doubt and rules out no error, if more than imports was made up."""
    if verdict.run == "not-run" or not (undefined.bases or undefined.values):
        return verdict
    return replace(
        verdict, detail=f"{verdict.detail}, with stand-ins for undefined names", tested=frozenset(), passes=()
    )


def _named_once(verdict: Verdict, undefined: Undefined) -> Verdict:
    """Moves the name that a verdict wants out of its detail, and adds the globals that later runs would want."""
    if (name := _lacking(verdict)) not in undefined.called:
        return verdict
    names = {name, *(other for other in undefined.called if not other.startswith("self."))}
    return replace(verdict, detail="it needs a name that nothing defines", undefined_names=tuple(sorted(names)))
