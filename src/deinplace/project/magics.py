"""Masks IPython's magics and shell escapes, so that a cell parses as Python."""

from __future__ import annotations

import ast
import re

from deinplace.project.source import parsing

# The Python that these run stays visible to the analysis, since it may read what a write changed.
_RUNS_PYTHON = r"(?:time|timeit|prun|capture|debug|memit|deinplace)\b"
_AUTOMAGICS = "cat|cd|conda|cp|env|load_ext|ls|matplotlib|mkdir|mv|pip|rm|run"
_CELL_MAGIC = re.compile(rf"\s*%%(?P<python>{_RUNS_PYTHON})?")
_LINE_MAGIC = re.compile(
    rf"""(?P<indent>[ \t]*)
    (?: (?P<target>[\w.,()\[\] ]+=\s*)? (?: %{_RUNS_PYTHON}(?:\s+-\w\s*\d*)*\s+(?P<python>.*) | [!%] )
      | \? | [\w.%*]+\?+\s*$ | (?:{_AUTOMAGICS})\s )""",
    re.VERBOSE,
)


def mask_magics(lines: list[str]) -> dict[int, str]:
    """Returns a Python stand-in, without line ending, for each line of a cell that is not Python, by index."""
    first = next((index for index, line in enumerate(lines) if line.strip()), 0)
    cell_magic = _CELL_MAGIC.match(lines[first]) if lines else None
    if cell_magic and not cell_magic["python"]:
        return dict.fromkeys(range(len(lines)), "")
    masks = {first: ""} if cell_magic else {}
    # Only the parser can tell a magic from a `%` or `!=` that continues an expression, or from a line of a string.
    while True:
        index = _first_error("".join(masks[n] + "\n" if n in masks else line for n, line in enumerate(lines)))
        if index is None or index in masks or index >= len(lines) or not (magic := _LINE_MAGIC.match(lines[index])):
            return masks
        masks[index] = _stand_in(magic)
        while lines[index].rstrip().endswith("\\") and index + 1 < len(lines):
            index += 1
            masks[index] = ""


def _stand_in(magic: re.Match[str]) -> str:
    target = magic["target"] or ""
    if magic["python"] and _first_error(statement := target + magic["python"].strip()) is None:
        return magic["indent"] + statement
    return magic["indent"] + (f"{target}get_ipython()" if target else "pass")


def _first_error(text: str) -> int | None:
    """Returns the index of the line with the first syntax error, if there is one."""
    try:
        with parsing(text):
            ast.parse(text)
    except SyntaxError as error:
        return (error.lineno or 1) - 1
    except (ValueError, RecursionError, MemoryError):
        return None  # told when the whole notebook is parsed
    return None
