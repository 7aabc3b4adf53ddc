"""Keeps `re.split` from splitting at an empty match, as it does since Python 3.7."""

from __future__ import annotations

import ast
import re
import warnings

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.nodes import argument, escaped, makers
from deinplace.legacy.rulings import Rulings

_ATOM = r"(?:\[(?:\\.|[^\]\\])+\]|\\[^bBAZ]|[^\\()\[\]|^$])"
# Each pattern whose last sign allows it to match nothing, and what it becomes.
_NEVER_EMPTY = {
    rf"(\({_ATOM}\+?\))\?": r"\1",
    rf"({_ATOM})\?": r"\1",
    rf"({_ATOM}|\({_ATOM}\))\*": r"\1+",
    rf"\(({_ATOM})\*\)": r"(\1+)",
}


def _propose(file: OldFile) -> Rulings:
    for call in file.each(ast.Call) if file.era == "0.3" or file.python_2 == "surely" else ():
        if (pattern := _pattern(file, call)) and _matches_nothing(text := str(pattern.value)):
            says = "can match nothing, where `split` did not split before Python 3.7"
            cures = (found.expand(new) for old, new in _NEVER_EMPTY.items() if (found := re.fullmatch(old, text)))
            cure = next(cures, "")
            if cure and file.parents[pattern] is call:
                yield file.rewrite(
                    pattern, escaped(f'r"{cure}"' if cure.isprintable() and '"' not in cure else repr(cure)), says
                )
            else:
                yield file.report(
                    pattern, says, "today it splits between any two characters; make it match at least one"
                )


def _pattern(file: OldFile, call: ast.Call) -> ast.Constant | None:
    source = call
    if isinstance(call.func, ast.Attribute) and call.func.attr == "split" and not file.dotted(call.func):
        compiled = makers(file, call.func.value)[0]
        if not (isinstance(compiled, ast.Call) and file.dotted(compiled.func) == "re.compile"):
            return None
        source = compiled
    elif file.dotted(call.func) != "re.split":
        return None
    pattern = argument(source, 0, "pattern")
    return pattern if isinstance(pattern, ast.Constant) and isinstance(pattern.value, str) else None


def _matches_nothing(pattern: str) -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            return bool(re.fullmatch(pattern, ""))
        except re.error:
            return False


RULE = legacy_rule(
    "legacy-python-split",
    _propose,
    "A pattern of `re.split` no longer matches nothing",
    "Until Python 3.7 an empty match did not split. Today such a pattern cuts each word into its letters.",
    'import re\n\nwords = re.split(r"\\s*", "one two")',
    *("s*", "s+"),
)
