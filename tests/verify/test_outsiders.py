"""A write that only one version makes is not `equal` while code that did not run may see it."""

import pytest
from support import fixing

HELPER = """
def shift(x):
    x += 1
    return x

def run(x):
    return shift(x * 2)
"""
NET = """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.first = nn.Linear(4, 4)
        self.act = nn.ReLU(inplace=True)

    def forward(self, x):
        h = self.first(x)
        h += x
        return self.act(h * 2)
"""
KEEPS = "def use(x, given):\n    h = x * 2\n    {}(h)\n    return h, open('missing')\n"


def runs(comparisons):
    return {each.run for each in comparisons}


@pytest.mark.parametrize("new", ["x = x + 1", "x = x.clone(); x += 1"])
def test_a_helper_is_judged_by_its_callers(bench, new):
    assert runs(bench.compare(HELPER, ("x += 1", new))) == {"equal"}


@pytest.mark.parametrize("new", ["x = x + 1", "x = x.clone(); x += 1"])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("other.py", KEEPS.format("given.shift")),
        ("other.py", "import importlib\n" + KEEPS.format("getattr(importlib.import_module('model'), given)")),
        ("other.py", "import pkgutil\n" + KEEPS.format("pkgutil.resolve_name('model:shift')")),
        ("other.py", "from model import shift\nTABLE = {'a': shift}\n"),
        ("other.py", "def broken(:\n"),
        ("__init__.py", "from .model import shift\n"),
        ("__init__.py", "from .model import *\n"),
    ],
)
def test_a_caller_that_did_not_run(bench, name, text, new):
    bench.write(HELPER)
    (bench.root / name).write_text(text)
    (bench.root / "pyproject.toml").touch()
    (found,) = bench.compare(HELPER, ("x += 1", new))
    assert found.run == "not-run"
    assert name in found.detail


@pytest.mark.parametrize(
    "head", ["__all__ = ['shift']", "STEPS = []\ndef keep(f):\n    STEPS.append(f)\n    return f\n@keep"]
)
def test_a_function_that_its_own_file_offers(bench, head):
    assert runs(bench.compare(head + HELPER, ("x += 1", "x = x + 1"))) == {"not-run"}


@pytest.mark.parametrize(
    ("text", "run"),
    [
        ("def count(net):\n    return len(net.state_dict())\n", "equal"),
        ("def tap(layer, kept):\n    layer.register_forward_hook(lambda *seen: kept.append(seen))\n", "not-run"),
        ("def strip(net):\n    net.first = nn.Identity()\n", "not-run"),
        (
            "def derive(net):\n    class Plain(type(net)):\n        def first(self, x):\n            return x\n",
            "not-run",
        ),
    ],
)
def test_code_that_is_handed_the_model(bench, text, run):
    bench.write(text, "other.py")
    assert runs(bench.compare(NET, ("h += x", "h = h + x"))) == {run}


@pytest.mark.parametrize(("layer", "run"), [("first", "equal"), ("act", "not-run")])
def test_a_layer_that_is_called_on_its_own(bench, layer, run):
    bench.write(KEEPS.format(f"given.{layer}"), "other.py")
    assert runs(bench.compare(NET, ("inplace=True", "inplace=False"))) == {run}


def test_a_write_that_only_the_new_version_makes(bench):
    bench.write(KEEPS.format("given.shift"), "other.py")
    assert runs(bench.compare(HELPER.replace("x += 1", "x = x + 1"), ("x = x + 1", "x += 1"))) == {"not-run"}


@pytest.mark.parametrize(("result", "run"), [("h", "equal"), ("h, rows", "not-run")])
def test_a_new_write_that_is_too_small_to_show(bench, result, run):
    text = f"def f(x):\n    h = x.exp() + 1\n    rows = h.view(-1)\n    h = h + 1e-9\n    return {result}\n"
    assert runs(bench.compare(text, ("h = h + 1e-9", "h += 1e-9"))) == {run}


@pytest.mark.parametrize(("used", "run"), [("x", "equal"), ("rows", "not-run")])
def test_a_branch_that_no_input_takes(bench, used, run):
    text = f"""
        def f(x):
            h = x * 2
            rows = h.view(-1)
            h += x.sin()
            if len(x) > 5000:
                return {used}
            return h
    """
    assert runs(bench.compare(text, ("h += x.sin()", "h = h + x.sin()"))) == {run}


def test_a_caller_that_never_leads_to_the_write(bench):
    text = """
        class Noise(nn.Module):
            def __init__(self):
                super().__init__()
                self.drop = nn.Dropout(0.5, inplace=True)

            def forward(self, x):
                return self.drop(x)

        def main(x):
            h = x * 2
            return Noise().train(len(x) > 5000)(h), h
    """
    assert runs(bench.compare(text, ("inplace=True", "inplace=False"))) == {"not-run"}


@pytest.mark.parametrize("name", ["n", "same"])
def test_an_argument_that_ran_only_as_a_number_proves_nothing(bench, name):
    source = f"""
    import torch
    def shift(n, x):
        same = torch.nn.Identity()(n)
        {name} += torch.ones(7, 11)
        return x.sin()
    """
    assert runs(bench.compare(source, (f"{name} += ", f"{name} = {name} + "))) != {"equal"}


def test_an_exported_helper_may_not_stop_reshaping_its_argument():
    helper = "import torch\ndef turn(x, y):\n    y[0].relu_()\n    {}\n    return x * 2\n"
    caller = "def run(x, y):\n    return turn(x, y.clone())\n"
    old, new = (
        {"kit/__init__.py": "from kit.ops import turn\n", "kit/ops.py": helper.format(line) + caller}
        for line in ("y.t_()", "y = y.t()")
    )
    (result,) = fixing.compare(old, new)
    assert result.run == "not-run" and "a tensor that it is given" in result.detail


def test_a_caller_that_did_not_run_may_see_its_tensor_detached(bench):
    text = "def step(w):\n    w.detach_()\n    return w.sin()\n\ndef run(w):\n    return step(w * 1)\n"
    bench.write("import importlib\ndef main(w):\n    importlib.import_module('model').step(w)\n", "train.py")
    assert [each.run for each in bench.compare(text, ("w.detach_()", "w = w.detach()"))] != ["equal"]


def test_a_caller_sees_that_its_tensor_is_no_longer_detached(bench):
    text = "def run(x, w):\n    w.detach_()\n    return x * w\n"
    assert [each.run for each in bench.compare(text, ("w.detach_()", "w = w.detach()"))] == ["different"]


@pytest.mark.parametrize(
    "choice", ["h = kept if x.numel() > 10**9 else x.sin()", "h = x.sin()\n    if x.numel() > 10**9:\n        h = kept"]
)
def test_a_branch_that_did_not_run_may_give_the_write_another_tensor(bench, choice):
    text = f"def run(x):\n    kept = x.cos()\n    {choice}\n    h += x\n    return h, kept\n"
    (result,) = bench.compare(text, ("h += x", "h = h + x"))
    assert result.run == "not-run" and "may choose another" in result.detail
