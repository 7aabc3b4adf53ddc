"""Which iterators and views are used up where they are made. Any other may read its sources at a later time."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from deinplace.syntax.spelling import last_name

COMPUTING = frozenset({"map", "filter"})
"""They call a function at each step."""
LAZY = COMPUTING | {"zip", "enumerate", "reversed", "iter", "tqdm", "values", "items", "keys"}
EAGER = frozenset(
    {"list", "tuple", "set", "frozenset", "dict", "sum", "min", "max", "any", "all", "sorted", "next", "len", "print"}
    | {
        "join",
        "extend",
        "update",
        "reduce",
        "prod",
        "deque",
        "OrderedDict",
        "ModuleList",
        "ModuleDict",
        "ParameterList",
    }
)


def drained(node: ast.expr, *, stepwise: bool = False) -> Iterator[ast.expr]:
    """Yields the lazy parts of an expression that is read to its end.

    Where other code runs between the steps, as in a `for` statement, those that compute at each step are left out.
    """
    if isinstance(node, ast.GeneratorExp) and not stepwise:
        yield node
    elif isinstance(node, ast.Call) and (name := last_name(node)) in LAZY and not (stepwise and name in COMPUTING):
        yield node
        for argument in node.args:
            yield from drained(argument, stepwise=stepwise)


def viewed(node: ast.expr) -> Iterator[ast.expr]:
    """Yields the variables and attributes that the lazy parts of a loop's source are views of."""
    for call in drained(node, stepwise=True):
        assert isinstance(call, ast.Call)
        for source in call.args or [getattr(call.func, "value", call)]:
            source = source.value if isinstance(source, ast.Starred) else source
            if isinstance(source, ast.Name | ast.Attribute):
                yield source
