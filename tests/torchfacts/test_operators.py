"""The table of operator facts, held against the installed torch."""

import contextlib
import importlib
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from deinplace import fix_source
from deinplace.torchfacts import operators
from deinplace.torchfacts.operators import OUTPUT, function, layer, method
from deinplace.transforms.patterns.casts import keeps_layout


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("kind", "stride"), [("method", 1), ("function", 4), ("layer", 8)])
def test_the_table_covers_what_probing_gives(kind, stride, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "scripts")
    script = importlib.import_module("probe_operators")
    rows = operators._rows()
    known = [target for target in script.targets() if target[0] == kind and script.key(*target) in rows]
    probed = {script.key(*target): script.probe(*target) for target in known[::stride]}
    probed.pop("method cuda", None)  # Its row is copied from `cpu`.
    assert len(probed) > 10
    # An operator that this torch has removed raises, and so has no row to hold against the table.
    covering = {name: script.covering(rows[name], row) for name, row in probed.items() if row}
    assert len(covering) > 0.95 * len(probed)
    assert covering == {name: rows[name] for name in covering}


@pytest.mark.parametrize(
    ("call", "raises"),
    [("y.quantile(0.5)", "unknown"), ("torch.combinations(y)", "unknown"), ("y.sin()", "likely"), ("y.sum()", "never")],
)
def test_a_save_that_only_some_versions_make_is_neither_expected_nor_ruled_out(call, raises):
    source = f"import torch\ndef f(x):\n    y = torch.sin(x) * 2\n    z = {call}\n    y += 1\n    return y.sum() + z\n"
    assert [finding.raises for finding in fix_source(source).findings] == [raises]


@pytest.mark.parametrize(
    ("returns", "names"),
    [
        ("maybe_self", "contiguous to float cpu cuda type type_as flatten reshape reshape_as conj sum_to_size"),
        ("view", "view squeeze expand narrow movedim diagonal unfold chunk split unbind detach numpy"),
        ("fresh", "clone repeat roll flip mul sum softmax masked_fill"),
        ("self", "add_ copy_ zero_ index_put_ unsqueeze_"),
        ("python", "item size tolist numel"),
    ],
)
def test_memory_of_methods(returns, names):
    assert {name: method(name).returns for name in names.split()} == dict.fromkeys(names.split(), returns)


def test_calls_that_sometimes_do_nothing_are_not_fresh():
    for name in ("einsum", "as_tensor", "atleast_2d", "cartesian_prod", "nn.functional.dropout"):
        assert function(f"torch.{name}").returns == "maybe_self"
    assert layer("torch.nn.Identity").returns == layer("torch.nn.Dropout2d").returns == "maybe_self"


def test_what_backward_reads():
    assert method("softmax").saves == ((OUTPUT, (0,)),)
    assert method("mul").saves == ((0, (1,)), (1, (0,)))
    assert method("add").saves == method("topk").saves == ()
    assert function("torch.where").saves == ((0, (1, 2)),)
    assert layer("torch.nn.Linear").saves == ((0, ()),)


def test_only_true_twins_are_listed():
    assert method("add_").twin == "add"
    assert function("torch.nn.functional.elu_").twin == "elu"
    assert [method(name).twin for name in ("bernoulli_", "eq_", "copy_", "normal_")] == [None] * 4


@pytest.mark.filterwarnings("ignore")
def test_a_twin_that_is_said_to_keep_the_layout_does():
    other = torch.rand(4, 3) + 2
    attempts = [(), (other,), (1,), (other, other), (other > 2.5, 1.0), (other > 2.5, other), (1, 0, 1.0)]
    twins = {name: method(name).twin for name in dir(torch.Tensor) if method(name) and method(name).twin}
    checked = set()
    for name, twin in twins.items():
        for arguments in attempts if method(twin) and keeps_layout(method(twin)) else ():
            written, given = (torch.rand(3, 4).t() + 2 for _ in range(2))
            with contextlib.suppress(TypeError, RuntimeError, IndexError):
                assert getattr(written, name)(*arguments).stride() == getattr(given, twin)(*arguments).stride(), name
                checked.add(name)
    assert len(checked) > 80


def test_dtypes():
    expected = {"add": "promoted", "sum": "same", "exp": "float", "eq": "bool", "argmax": "long", "to": "other"}
    assert {name: method(name).dtype for name in expected} == expected


def test_unknown_names_give_none():
    assert method("no_such_method") is function("numpy.add") is layer("torch.nn.Sequential") is None


def test_loading_imports_no_torch():
    code = "import sys, deinplace.torchfacts.operators as o; assert o.method('add') and 'torch' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
