"""Turns a notebook's cell into the Python that IPython would run, line for line."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from deinplace.project.source import parsing

# The Python that these run stays visible to the analysis, since it may read what a write changed.
_RUNS_PYTHON = r"(?:time|timeit|prun|capture|debug|memit|lprun|mprun|deinplace)\b"
_AUTOMAGICS = """
    aimport alias alias_magic autoawait autocall automagic autoreload autosave bookmark cat cd clear code_wrap colors
    conda config connect_info cp ddir dhist dirs doctest_mode echo ed edit env gui hist history killbgscripts ldir less
    lf lk ll load load_ext loadpy logoff logon logstart logstate logstop ls lsmagic lx macro magic mamba man matplotlib
    micromamba mkdir more mv notebook page pastebin pdb pdef pdoc pfile pinfo pinfo2 pip popd pprint precision psearch
    psource pushd pwd pycat pylab qtconsole quickref recall rehashx reload_ext rep rerun reset reset_selective rm rmdir
    run save sc set_env store sx system tb tensorboard tensorflow_version unalias unload_ext uv who who_ls whos xdel
    xmode
"""
_CELL_MAGIC = re.compile(rf"\s*%%(?P<python>{_RUNS_PYTHON})?")
_DATABRICKS_LANGUAGE = re.compile(r"\s*%(?:(?P<python>python\s*$)|(?:sql|scala|r|md|md-sandbox|sh|fs|run|skip)(?!\S))")
_MAGIC = re.compile(
    rf"""%?{_RUNS_PYTHON}(?:\s+-(?:[nrpl]\s*\d+|[fsTDb]\s+\S+(?=\s)|[-\w]+))*\s+(?P<python>.*)
    | [!%?,;/] | .*\?\s*$ | (?:{"|".join(_AUTOMAGICS.split())})\s+(?![=(])""",
    re.VERBOSE,
)
_ASSIGNS_MAGIC = re.compile(r"=\s*(?=[!%])")
_PROMPT = re.compile(r"(?:>>>|In \[\d+\]:)(?: |$)")
_ANY_PROMPT = re.compile(r"(?:>>>|\.\.\.(?!:)|In \[\d+\]:|\s*\.{3,}:)(?: |$)")


class CellLine(NamedTuple):
    text: str
    margin: str = ""
    """The indentation that IPython takes off before `text`."""
    masked: bool = False
    """`text` only stands in for the line, which is not to be edited."""


def as_python(lines: list[str], *, in_databricks: bool = False, is_foreign: bool = False) -> list[CellLine]:
    """Returns the Python of a cell's lines, which all have their endings.

    A cell that `is_foreign` is labelled with another language. Labels can be wrong, so if it parses it is still read.
    """
    code = (index for index, line in enumerate(lines) if line.strip() and not line.lstrip().startswith("#"))
    first = next(code, 0)
    magic = lines and (_CELL_MAGIC.match(lines[first]) or (in_databricks and _DATABRICKS_LANGUAGE.match(lines[first])))
    if magic:
        body = as_python(lines[first + 1 :]) if magic["python"] else _blanked(lines[first + 1 :])
        return _blanked(lines[: first + 1]) + body
    found = _masked(_without_prompts(_dedented(lines)))
    if is_foreign:
        return [line._replace(masked=True) for line in found] if _error_in(found) is None else _blanked(lines)
    return found


def _blanked(lines: list[str]) -> list[CellLine]:
    return [CellLine("\n", masked=True)] * len(lines)


def _dedented(lines: list[str]) -> list[CellLine]:
    """Takes the first line's indentation off each line that has it. An indented comment may stand before plain code."""
    starts = (line for line in lines if line.strip() and not line.lstrip().startswith("#"))
    first = next(starts, "")
    margin = first[: len(first) - len(first.lstrip(" \t"))]
    return [CellLine(line[len(margin) :], margin) if line.startswith(margin) else CellLine(line) for line in lines]


def _without_prompts(lines: list[CellLine]) -> list[CellLine]:
    """Takes off the prompts of code that was pasted from a session."""
    if not _PROMPT.match(next((line.text for line in lines if line.text.strip()), "")):
        return lines
    return [CellLine(line.text[m.end() if (m := _ANY_PROMPT.match(line.text)) else 0 :], masked=True) for line in lines]


def _masked(lines: list[CellLine]) -> list[CellLine]:
    # Only the parser can tell a magic from a `%` or `!=` that continues an expression, or from a line of a string.
    found, seen = list(lines), set()
    while (index := _error_in(found)) is not None and index < len(lines) and index not in seen:
        seen.add(index)
        if (stand_in := next(_stand_ins(lines[index].text.strip()), None)) is None:
            break
        text = lines[index].text
        found[index] = CellLine(f"{text[: len(text) - len(text.lstrip())]}{stand_in}\n", masked=True)
        while lines[index].text.rstrip().endswith("\\") and index + 1 < len(lines):
            index += 1
            found[index] = CellLine("\n", masked=True)
    return found


def _stand_ins(line: str) -> Iterator[str]:
    """Yields the statements that may stand for a line, best first. There are none if it is no magic."""
    splits = [(line[: equals.end()], line[equals.end() :]) for equals in _ASSIGNS_MAGIC.finditer(line)]
    for target, command in [*(split for split in splits if _first_error(f"{split[0]}0") is None), ("", line)]:
        if magic := _MAGIC.match(command):
            if magic["python"] and _first_error(target + magic["python"]) is None:
                yield target + magic["python"]
            yield f"{target}get_ipython()" if target else "pass"


def _error_in(lines: list[CellLine]) -> int | None:
    return _first_error("".join(line.text for line in lines))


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
