"""Dtypes, by name or by origin, and what arithmetic makes of them."""

from __future__ import annotations

# A dtype is either named, such as "float64", or known by its origin.
MODEL = "model"  # the one that floating inputs and parameters share
FACTORY = "factory"  # torch's default, which `torch.zeros(n)` has whatever the model is cast to
PRESUMED_MODEL = "presumed"  # code that cannot be seen made it from tensors of the model
MIXED, BOOL, LONG = "mixed", "bool", "int64"
POSITIONS = "positions"  # int64, and never negative
INTEGERS = frozenset({POSITIONS, LONG, "int32", "int16", "int8", "uint8"})
EXACT = INTEGERS | {BOOL}


def either(first: str | None, second: str | None) -> str | None:
    """Returns the dtype of a value that has one of two. None stands for a Python number."""
    if first is None or first == second:
        return second
    if second is None:
        return first
    both = {first, second}
    return LONG if both == {LONG, POSITIONS} else PRESUMED_MODEL if both == {MODEL, PRESUMED_MODEL} else MIXED


def promoted(first: str | None, second: str | None) -> str | None:
    """Returns the dtype of arithmetic on two operands. A wider float does not count if it has no dimensions."""
    for low, high in ((first, second), (second, first)):
        if low is None or low in (high, BOOL):
            return LONG if high == POSITIONS else high or (LONG if low == BOOL else low)
        if low in INTEGERS and high is not None and high not in EXACT:
            return high
    return LONG if {first, second} <= INTEGERS and {first, second} & {LONG, POSITIONS} else either(first, second)


def settled(dtype: str | None) -> str | None:
    """Returns the dtype as it compares with others, if what is presumed of it holds."""
    return LONG if dtype == POSITIONS else MODEL if dtype == PRESUMED_MODEL else dtype


def may_promote(target: str | None, operand: str | None) -> bool:
    """Whether `target + operand` may have another dtype than `target`."""
    if operand is None or operand == BOOL:
        return False
    same = settled(target) or MODEL
    if same == "float64":
        return operand == MIXED
    return same == MIXED or promoted(same, settled(operand)) != same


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
