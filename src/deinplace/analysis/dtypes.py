"""The dtype of an operator's result, as far as the code shows one."""

from __future__ import annotations

import ast
import re
from functools import reduce

from deinplace.analysis.frame import Argument, Call
from deinplace.analysis.operators import Operator
from deinplace.analysis.trees import walk
from deinplace.analysis.values import (
    ARRAY,
    BOOL,
    DEFAULT,
    INTEGERS,
    LONG,
    MIXED,
    OPAQUE,
    POSITIONS,
    TENSOR,
    External,
    Value,
    promoted,
)

NAMED = {
    **{name: name for name in ("float16", "bfloat16", "float32", "float64", "int8", "int16", "int32", "uint8")},
    "half": "float16",
    "float": "float32",
    "double": "float64",
    "char": "int8",
    "short": "int16",
    "int": "int32",
    "byte": "uint8",
    "long": LONG,
    "int64": LONG,
    "bool": BOOL,
}
GIVES_POSITIONS = frozenset(
    {"argmax", "argmin", "argsort", "nonzero", "randperm", "multinomial", "bucketize", "searchsorted", "argwhere"}
    | {"triu_indices", "tril_indices"}
)
SELECTS = frozenset({"masked_select", "index_select", "gather", "flip", "roll", "repeat", "clone", "unique", "cat"})
_DEVICE_WORDS = re.compile(r"dev|cuda|cpu|gpu|rank", re.IGNORECASE)


def of(value: Value) -> str | None:
    """None for what is no tensor. A value of unknown type is taken to share the default dtype."""
    return value.dtype or (DEFAULT if value.has(TENSOR, OPAQUE, ARRAY) else None)


def named_by(argument: Argument) -> str | None:
    """The dtype that an argument of `to`, `type` or `dtype=` names. None if it names a device."""
    value, node = argument.value, argument.node
    names = {item.dotted.rpartition(".")[2] for item in value.atoms if isinstance(item, External)}
    if len(names) == len(value.atoms) == 1 and not value.objects:
        return NAMED.get(names.pop().removesuffix("Tensor").lower(), MIXED)
    if isinstance(node, ast.Constant) or (node and _DEVICE_WORDS.search(ast.unparse(node))):
        return None
    return value.dtype or MIXED


def result(operator: Operator, call: Call, operands: list[Value]) -> str:
    name = operator.name
    first = of(operands[0]) if operands else None
    if given := call.keywords.get("dtype"):
        named = named_by(given) or DEFAULT
        return POSITIONS if name == "arange" and named == LONG and _counts_up(call) else named
    if name in ("to", "type", "type_as"):
        return next(filter(None, map(named_by, call.positional[1:])), first or DEFAULT)
    if name in NAMED or name.endswith("Tensor"):
        named = NAMED.get(name.removesuffix("Tensor").lower(), DEFAULT)
        return POSITIONS if named == LONG and first == POSITIONS else DEFAULT if name == "FloatTensor" else named
    if name in GIVES_POSITIONS or (name == "arange" and _counts_up(call)):
        return POSITIONS
    if name in ("tensor", "as_tensor", "arange", "full"):
        return first or _of_literals(call.positional[name == "full" :] or list(call.keywords.values()))
    return _by_table(operator, first, operands)


def _by_table(operator: Operator, first: str | None, operands: list[Value]) -> str:
    keeps_values = operator.returns != "fresh" or operator.name in SELECTS
    match operator.dtype:
        case "bool":
            return BOOL
        case "long":
            return LONG
        case "float":
            return first if first and first != BOOL and first not in INTEGERS else DEFAULT
        case "same" | "promoted" if first == POSITIONS:
            return POSITIONS if keeps_values else LONG if operator.dtype == "same" else _common(operands)
        case "same":
            return LONG if first == BOOL and operator.name in ("sum", "cumsum") else first or DEFAULT
        case "promoted":
            return _common(operands)
    return first if first and operator.returns == "maybe_self" else MIXED


def _common(operands: list[Value]) -> str:
    return reduce(promoted, map(of, operands), None) or DEFAULT


def _counts_up(call: Call) -> bool:
    nodes = [argument.node for argument in call.positional]
    if any(isinstance(part, ast.Div) or _is_float(part) for node in nodes if node for part in walk(node)):
        return False
    return len(nodes) == 1 or (len(nodes) > 1 and all(isinstance(node, ast.Constant) for node in nodes[::2]))


def _is_float(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, float)


def _of_literals(arguments: list[Argument]) -> str:
    parts = [part for argument in arguments[:3] if argument.node for part in walk(argument.node)]
    if any(_is_float(part) or isinstance(part, ast.Div) for part in parts):
        return DEFAULT
    literal = all(not isinstance(part, ast.Name | ast.Attribute) for part in parts)
    if literal and any(isinstance(part, ast.Constant) and isinstance(part.value, bool) for part in parts):
        return BOOL
    return LONG if literal else MIXED
