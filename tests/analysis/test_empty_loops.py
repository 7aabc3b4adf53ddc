"""A loop that takes no step leaves its variable as it was, with every other name for it."""

import pytest
import torch
from support import fixing

PROGRAM = """\
import heapq
import torch
def take(values):
    return values.pop()
def drop(values):
    values.clear()
def take_a(table):
    return table.pop('a')
def others(first, *rest):
    return rest
def later(values):
    for place, value in enumerate(values):
        if place:
            yield value
def fuse(x):
    parts = [x * 2]
    if x.dim() > 2:
        parts.append(x * 3)
    total = parts[0]
    {}
    for each in rest:
        total = total + each
    total += 1
    return total, torch.cat(parts)
"""
MAY_BE_EMPTY = [
    "_, *rest = parts",
    "rest = parts[1::2]",
    "rest = others(*parts)",
    "rest = later(parts)",
    "rest = list(parts); rest.pop()",
    "rest = list(parts); del rest[0]",
    "rest = list(parts); rest.clear()",
    "rest = list(parts); rest[:1] = []",
    "rest = list(parts); take(rest)",
    "rest = list(parts); drop(rest)",
    "table = {'a': x}; take_a(table); rest = list(table.values())",
    "rest = [1]; heapq.heappop(rest)",
    "rest = iter(parts); next(rest)",
    "rest = (part for part in parts); next(rest)",
    "rest = list(map(torch.sin, parts[1:]))",
    "rest = [a + b for a, b in zip(parts, parts[1:])]",
    "table = {'a': x}; table.pop('a'); rest = list(table.values())",
    "rest = torch.stack(parts)[1:]",
    "rest = torch.stack(parts)[: len(parts) - 1].unbind()",
    "rest = torch.stack(parts).diff(dim=0)",
    "rest = torch.arange(1, len(parts))",
    "count = len(parts) - 1; rest = [x for _ in range(count)]",
]


def fixed_and_run(statement):
    source = PROGRAM.format(statement)
    text = fixing.fix({"model.py": source}, verify=False)[0]["model.py"]
    results = []
    for version in (source, text):
        exec(version, names := {})
        results.append(names["fuse"](torch.ones(2, 2, requires_grad=True)))
    torch.testing.assert_close(*results)
    return text, results[0][1]


@pytest.mark.parametrize("statement", MAY_BE_EMPTY)
def test_the_write_stays(statement):
    _, joined = fixed_and_run(statement)
    assert joined.eq(3).all()


@pytest.mark.parametrize("statement", ["rest = [x, x]", "rest = x.unbind()", "rest = [a + b for a, b in zip(x, x)]"])
def test_a_loop_that_takes_a_step_makes_a_new_tensor(statement):
    text, _ = fixed_and_run(statement)
    assert "total = total + 1" in text
