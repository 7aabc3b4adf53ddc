"""The numbers that a program takes from its command line."""

from __future__ import annotations

import ast
from collections.abc import Iterable

from deinplace.legacy.inference.values import FLOAT, INT, NOTHING, UNKNOWN, OldValue, join
from deinplace.legacy.signs import last_name
from deinplace.syntax.code import Code

OPTIONS = OldValue("options", grad=False)
_TYPES = {"int": INT, "float": FLOAT}


def option_values(codes: Iterable[Code]) -> dict[str, OldValue]:
    """Returns what `argparse` gives for each option, unless some code sets an attribute of that name."""
    values: dict[str, OldValue] = {}
    for node in (node for code in codes for node in ast.walk(code.tree)):
        if isinstance(node, ast.Call) and last_name(node.func) == "add_argument" and (name := _destination(node)):
            values[name] = join(values.get(name, NOTHING), _value(node))
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and last_name(node.value) != "self":
            values[node.attr] = UNKNOWN
    return values


def _destination(call: ast.Call) -> str:
    named = [keyword.value for keyword in call.keywords if keyword.arg == "dest"] or call.args
    flags = [str(each.value) for each in named if isinstance(each, ast.Constant)]
    return next(iter([flag for flag in flags if flag.startswith("--")] or flags), "").lstrip("-").replace("-", "_")


def _value(call: ast.Call) -> OldValue:
    keywords = {keyword.arg: keyword.value for keyword in call.keywords}
    if keywords.keys() & {"nargs", "action", None} or "type" not in keywords:
        return UNKNOWN
    value, default = _TYPES.get(ast.unparse(keywords["type"]), UNKNOWN), keywords.get("default")
    # A default is not converted, and `type=int, default=1e6` is common.
    text = ast.unparse(default).removeprefix("-") if default else "None"
    is_like = text == "None" or text.isdecimal() == (value == INT)
    return value if is_like and (value == FLOAT or text == "None" or text.isdecimal()) else UNKNOWN
