"""The edits that rest on a run. The programs run in this process, under the probes of the watched one."""

import ast
import json
import traceback
import warnings
from pathlib import Path
from textwrap import dedent

import pytest

from deinplace.diagnose.watching.probing import Probes
from deinplace.diagnose.watching.runner import merged
from deinplace.legacy.family import Family
from deinplace.legacy.finisher import Finisher
from deinplace.legacy.notes import ToDo, noting
from deinplace.legacy.patterns.pairing import PAIRED
from deinplace.legacy.patterns.quotients import ON_PYTHON_2
from deinplace.project import Project
from deinplace.syntax.code import Code, apply
from deinplace.transforms.editing.rendering import edited

PATH = Path("/nowhere/main.py")
HEADER = """\
# deinplace: migrated from PyTorch 0.3
import pickle
import torch
import torch.nn as nn
import torch.nn.functional as F
loss = torch.ones(2, requires_grad=True).sum()
vector, column, table = torch.tensor([1.0, 2]), torch.tensor([[3.0], [4]]), torch.tensor([[1.0, 2, 3], [4, 5, 6]])
ids, bits = torch.tensor([3, 1]), torch.tensor([1, 0], dtype=torch.uint8)
"""


def watch(text):
    """Returns the finisher of one run, with its error and the program's names."""
    probes, names, report = Probes(), {}, {"error": "", "raised_at": None, "backward_passes": 0, "was_stopped": False}
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            exec(compile(probes.instrumented(str(PATH), ast.parse(text)), PATH, "exec"), names)
    except Exception as error:
        lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(PATH)]
        report |= {"error": f"{type(error).__name__}: {error}", "raised_at": (str(PATH), lines[-1])}
    run = merged([json.loads(json.dumps(report | {"sightings": probes.sightings(), "lines": {}}))], 0, "")
    family = Family(Project(PATH.parent, overlay={PATH: text.encode()}, files=[PATH]), None)
    return family.code(PATH), Finisher(family.code(PATH), family, run), run.error, names


def plain(value):
    return value.tolist() if hasattr(value, "tolist") else value


@pytest.mark.parametrize(
    ("program", "expected"),
    [
        ("result = [type(loss.data[0]), loss[0].requires_grad]", [float, True]),
        ("result = [x.data[0] for x in (vector, loss)]", [1, 2]),
        ("result = loss.data.numpy()[0] + len(loss) + loss.size(0)", 4),
        ("result = [{3: 'a'}[ids[0]], {'1': 'b'}[str(ids[1])], round(vector.sum(), 1)]", ["a", "b", 3]),
        ("loss.backward(torch.ones(1)); result = 1", 1),
        ("result = table.sum(1).expand_as(table)", [[6] * 3, [15] * 3]),
        ("top = table.max(1)[1]; result = table.gather(1, top) + top.eq(2).sum()", [[5], [8]]),
        ("result = torch.cat((vector, column), 1)", [[1, 3], [2, 4]]),
        ("pieces = [column, vector]; result = torch.cat(pieces)", [[3], [4], [1], [2]]),
        ("result = torch.cat([torch.Tensor(), vector, loss.data])", [1, 2, 2]),
        ("result = torch.dot(table, table)", 91),
        ("table[:, 0] = column; table[:, 1:2] = vector; result = table", [[3, 1, 3], [4, 2, 6]]),
        ("result = torch.zeros(3, 2)\nresult.copy_(table)", [[1, 2], [3, 4], [5, 6]]),
        ("result = table + table.view(-1)", [[2, 4, 6], [8, 10, 12]]),
        ("vector += column; result = vector", [4, 6]),
        ("result = F.binary_cross_entropy(column * 0, vector * 0)", 0),
        ("result = table.t().neg().view(-1)", [-1, -4, -2, -5, -3, -6]),
        ("net = nn.Sequential(); net.add_module(str(0.5), nn.ReLU()); result = list(net._modules)", ["0_5"]),
        ("result = vector.masked_fill(bits, 0) + (1 - (ids > 2)) + -(ids > 2)", [255, 3]),
        ("half = len(table[0]) / 2\nresult = vector[half] + vector[ids / 2].sum()", 5),
        ("words = {1: 'a'}; result = [words.has_key(1), words.iteritems().__class__.__name__]", [True, "dict_items"]),
        ("def sizes(): return map(len, ['ab'])\nresult = sizes()[0]", 2),
        ("a, b = 'ab'\nresult = a.decode('utf8') + ''.join([b.encode('utf8')])", "ab"),
        (r"result = pickle.loads(b'U\x01\xe9.')", "é"),
    ],
)
def test_an_error_is_cured_with_the_old_meaning(program, expected):
    text = HEADER + program + "\n"
    code, finisher, error, names = watch(text)
    assert error
    for _ in range(4):
        if error:
            edits = [proposal.candidates[0] for proposal in finisher.cure().proposals]
            assert edits, error
            code, finisher, error, names = watch(edited(code, edits))
    assert not error and plain(names["result"]) == expected


@pytest.mark.parametrize(
    "program",
    [
        "table + torch.ones(5)",
        "table[:, 0] = torch.ones(3, 1)",
        "torch.cat((table, torch.ones(2, 2)))",
        "flat = table.t().neg().view(-1); flat[0] = 1",
        "{1: 2}[vector]",
        "range(vector[0].item() / 2)",
        "None.next()",
    ],
)
def test_an_error_that_was_one_before_is_left(program):
    _, finisher, error, _ = watch(HEADER + program + "\n")
    assert error and not finisher.cure().proposals


def answered(rule, site, setting="", says=""):
    """Returns what a run makes of a site that is on the to-do list: its new text, or None if it stays open."""
    code = Code.parse(PATH, f"{HEADER}{dedent(setting)}\nresult = {site}\n")
    node = code.tree.body[-1].value
    entry = ToDo(f"legacy-{rule}", node.right if says == PAIRED else node, says or "is in doubt", "why", False)
    code, finisher, _, _ = watch(apply(code.text, noting(code, [entry])))
    progress = finisher.answers()
    text = edited(code, [proposal.candidates[0] for proposal in progress.proposals])
    return text.rpartition("result = ")[2].strip() if progress.closes else None


@pytest.mark.parametrize(
    ("rule", "site", "says", "expected"),
    [
        ("scalar-index", "vector.data[0]", "", "vector.data[0].item()"),
        ("scalar-index", "table.data[0]", "", "table.data[0]"),
        ("element", "ids[0]", "", "ids[0].item()"),
        ("element", "vector[0]", "", None),
        ("loss-shapes", "F.mse_loss(column, vector)", "", "F.mse_loss(column, vector.reshape_as(column))"),
        ("loss-shapes", "F.mse_loss(vector, vector)", "", "F.mse_loss(vector, vector)"),
        ("before-broadcasting", "column * vector", PAIRED, "column * vector.reshape_as(column)"),
        ("python-division", "len(ids) / 4", ON_PYTHON_2, "len(ids) // 4"),
        ("python-division", "len(ids) / 4", "divides two ints", None),
        ("python-division", "sum([]) / 4", ON_PYTHON_2, None),
        ("python-division", "loss.item() / 4", ON_PYTHON_2, "loss.item() / 4"),
        ("integer-division", "ids / 2", "", 'torch.div(ids, 2, rounding_mode="trunc")'),
        ("integer-division", "ids.sum() / 2", "", None),
        ("mask-complement", "~bits", "", "~bits.bool()"),
        ("mask-arithmetic", "ids.gt(0) + ids.gt(1)", "", "ids.gt(0).byte() + ids.gt(1)"),
    ],
)
def test_a_run_answers_the_to_do_list(rule, site, says, expected):
    assert answered(rule, site, says=says) == expected


def test_a_site_that_did_not_run_stays_open():
    assert answered("scalar-index", "vector.data[0]", setting="raise ValueError") is None
