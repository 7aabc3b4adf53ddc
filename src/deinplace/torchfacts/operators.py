"""Facts about torch's operators, read from the table that `scripts/probe_operators.py` generates.

An operator that could not be probed is not in the table: `None` means unknown. Where the supported versions of
torch differ, a row claims only what holds in all that were probed.
"""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

OUTPUT = -1
VARIES = "saves vary"
"""Ends the row of an operator whose saves differ between versions."""
TABLE = Path(__file__).with_suffix(".json")

Returns = Literal["fresh", "view", "maybe_self", "self", "python"]
Dtype = Literal["same", "promoted", "float", "bool", "long", "other"]
Saves = tuple[tuple[int, tuple[int, ...]], ...]


@dataclass(frozen=True)
class Operator:
    """What a call does, with any `inplace` flag off and no `out=` or `dtype=` keyword."""

    name: str
    returns: Returns
    """The result's memory against the operands': never shared, always, sometimes, the written operand, no tensor."""
    many: bool
    """The result is always a tuple or list."""
    saves: Saves
    """Each operand position (or `OUTPUT`) that backward may read, with the operands whose gradients need it.

    It is the union over overloads. A method's receiver is position 0, and a list is one position.
    `OUTPUT` leaves out index results, such as `topk`'s. No trigger means always,
    for the sake of a layer's own parameters.
    """
    differentiable: bool
    dtype: Dtype
    """Judged on float32, float64 and int64 operands. Sums and products widen smaller integers and masks."""
    elementwise: bool
    """The result has the broadcast shape of the tensor operands."""
    parameters: tuple[str, ...]
    """Positional names, of the longest overload. For a layer, those of its constructor."""
    twin: str | None
    """The out-of-place operator in the same namespace that gives the same values, dtype and random draws."""


def method(name: str) -> Operator | None:
    """Returns a method of `torch.Tensor`, such as `add_`."""
    return _find("method", name)


def function(dotted: str) -> Operator | None:
    """Returns a function by its full name, such as `torch.nn.functional.relu`."""
    return _find("function", dotted)


def layer(dotted: str) -> Operator | None:
    """Returns what calling an instance of a class such as `torch.nn.Conv2d` does."""
    return _find("layer", dotted)


def layer_names() -> list[str]:
    """Returns the names of the layers in `torch.nn`."""
    return [key.rpartition(".")[2] for key in _rows() if key.startswith("layer ")]


def saves_vary(name: str) -> bool:
    """Whether what an operator keeps for backward depends on torch's version. Its `saves` then only may happen."""
    return name in _varying()


@cache
def _varying() -> frozenset[str]:
    return frozenset(key.split()[1].rpartition(".")[2].rstrip("_") for key, row in _rows().items() if row[-1] == VARIES)


@cache
def _rows() -> dict[str, list[Any]]:
    rows: dict[str, list[Any]] = json.loads(TABLE.read_bytes())
    return rows


@cache
def _find(kind: str, dotted: str) -> Operator | None:
    row = _rows().get(f"{kind} {dotted}")
    if row is None:
        return None
    returns, many, saves, differentiable, dtype, elementwise, parameters, twin, *_ = row
    return Operator(
        name=dotted.rpartition(".")[2],
        returns=returns,
        many=many,
        saves=tuple((saved, tuple(triggers)) for saved, triggers in saves),
        differentiable=differentiable,
        dtype=dtype,
        elementwise=elementwise,
        parameters=tuple(parameters.split()),
        twin=twin,
    )
