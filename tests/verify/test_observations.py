"""Each thing that a caller can observe, changed alone."""

import pytest

FUNCTION = """
def f(x):
    y = x.sin()
    y *= 2
    return y
"""

LAYER = """
TOTAL = torch.zeros(())

class Net(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.linear = nn.Linear(width, width)
        self.gain = nn.Parameter(torch.zeros(width))
        self.drop = nn.Dropout(0.5)
        self.register_buffer("seen", torch.zeros(()))
        self.calls = 0

    def forward(self, x):
        hidden = self.linear(x)
        noisy = self.drop(hidden)
        noisy += 1
        self.seen += x.detach().sum()
        TOTAL.add_(1)
        self.calls += 1
        branch = self.gain * x.cos()
        return noisy + hidden + branch * self.calls
"""


@pytest.mark.parametrize(
    ("new", "evidence"),
    [
        ("y = y * 2.001", "the result differs"),
        ("y = (y * 2).double()", "float64"),
        ("y = (y * 2)[None]", "[1, 4, 4]"),
        ("y = (y * 2).detach()", "needs a gradient"),
        ("y = y + y.detach()", "the gradient of input x"),
        ("y = y * 2; x.data.zero_()", "the argument x is now written to"),
        ("y = y * 2; torch.rand(1)", "random generator"),
        ("y = y.nonsense()", "raises AttributeError"),
        ("y = (y * 2).exp().log().exp().log_().add_(0)", "modified by an inplace operation"),
        ("y = torch.where(y > -2, y * 2, (y - 5).sqrt())", "NaN"),
    ],
)
def test_a_difference_comes_with_its_counterexample(bench, new, evidence):
    verdict = bench.verdict(FUNCTION, "y *= 2", new)
    assert verdict.run == "different"
    assert evidence in verdict.detail
    assert "f(x=float[4, 4])" in verdict.detail
    assert "seed 0" in verdict.detail


@pytest.mark.parametrize(
    ("old", "new", "evidence"),
    [
        ("noisy += 1", "noisy = noisy + 1", "eval mode"),
        ("self.seen += x.detach().sum()", "self.seen + x.detach().sum()", "self.seen"),
        ("TOTAL.add_(1)", "TOTAL.add(1)", "TOTAL"),
        ("branch * self.calls", "branch", "two calls"),
        ("x.cos()", "x.sin()", "the result"),  # behind a gain that starts at zero
    ],
)
def test_state_modes_and_second_calls_are_compared(bench, old, new, evidence):
    verdict = bench.verdict(LAYER, old, new)
    assert verdict.run == "different"
    assert evidence in verdict.detail


def test_rounding_is_no_difference(bench):
    verdict = bench.verdict(FUNCTION, "y *= 2", "y = y / 3 * 6")
    assert verdict.run == "equal"
    assert "largest relative error" in verdict.detail


def test_nan_in_both_versions_proves_nothing(bench):
    verdict = bench.verdict(FUNCTION.replace("x.sin()", "x * float('nan')"), "y *= 2", "y = y * 3")
    assert verdict.run == "not-run"


def test_an_original_that_differs_from_itself_proves_nothing(bench):
    drifting = "x * next(vars(sys).setdefault('factors', itertools.count(1)))"
    text = "import itertools, sys\n" + FUNCTION.replace("x.sin()", drifting)
    assert bench.verdict(text, "y *= 2", "y = y * 2").run == "not-run"


def test_an_initialiser_is_compared_through_the_weights(bench):
    text = """
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.linear = nn.Linear(100, 100)
            weights = self.linear.weight.data
            weights *= 0.5

        def forward(self, x):
            return self.linear(x)
    """
    assert bench.verdict(text, "weights *= 0.5", "weights = weights * 0.5").run == "different"


HELPER = """
def scale(h):
    h *= 2
    return h
"""


@pytest.mark.parametrize(
    ("caller", "run"),
    [
        ("", "different"),
        ("def f(x):\n    return scale(x.sin())\n", "equal"),
        ("def f(x):\n    y = x.sin()\n    scale(y)\n    return y\n", "different"),
        ("def f(x):\n    assert x is None\n    return scale(x)\n", "not-run"),
    ],
)
def test_a_helper_is_judged_through_its_callers(bench, caller, run):
    assert bench.verdict(HELPER + caller, "h *= 2", "h = h * 2").run == run


def test_a_caller_in_another_file_is_found(bench):
    bench.write("from model import scale\ndef f(x):\n    return scale(x.sin())\n", "train.py")
    assert bench.verdict(HELPER, "h *= 2", "h = h * 2").run == "equal"


def test_random_constants_are_the_same_in_both_versions(bench):
    text = "import numpy\nW = torch.randn(()) + numpy.random.rand()\n" + FUNCTION.replace("x.sin()", "x * W")
    assert bench.verdict(text, "y *= 2", "y = y * 2").run == "equal"


def test_a_flat_script_is_repaired(bench):
    text = "x = torch.randn(3, 4, requires_grad=True)\np = x.softmax(-1)\np += x * x\np.sum().backward()\n"
    assert bench.verdict(text, "p += x * x", "p = p + x * x").run == "repaired"
    assert bench.verdict(text, "p += x * x", "p = p + x * x.detach()").run == "different"


def test_a_write_to_an_argument_that_happens_to_change_nothing_is_still_missed(bench):
    verdict = bench.verdict("def f(x):\n    x.clamp_(-99, 99)\n    return x * 2\n", "x.clamp_(", "x = x.clamp(")
    assert verdict.run == "different"
    assert "the argument x" in verdict.detail


def test_a_clean_run_in_one_mode_does_not_excuse_a_write_to_an_argument_in_another(bench):
    text = """
    class Block(nn.Module):
        def forward(self, x):
            h = nn.functional.dropout(x, 0.5, self.training)
            h += 1
            return h

    def f(x):
        assert x is None
        return Block()(x) + x
    """
    verdict = bench.verdict(text, "h += 1", "h = h + 1")
    assert verdict.run == "not-run"
    assert "its arguments" in verdict.detail


@pytest.mark.parametrize(
    ("result", "run"),
    [
        ("[0] * 600 + [k]", "different"),
        ("map(torch.sin, x * k)", "different"),
        ("{'a': x * k}.values()", "different"),
        ("__import__('datetime').timedelta(k)", "not-run"),
        ("lambda y: y * k", "not-run"),
        ("__import__('functools').partial(torch.mul, other=k)", "not-run"),
        ("[torch.sin, torch.cos][k - 2]", "not-run"),
    ],
)
def test_no_part_of_a_result_is_overlooked(bench, result, run):
    text = f"def f(x):\n    k = 2\n    x = x.sin()\n    return {result}\n"
    assert bench.verdict(text, "k = 2", "k = 3").run == run


@pytest.mark.parametrize(("old", "new", "run"), [("True", "False", "different"), ("torch.sin", "torch.cos", "not-run")])
def test_what_a_constructor_stores_matters_although_nothing_could_use_it(bench, old, new, run):
    text = """
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.wave, self.negate = torch.sin, True

        def forward(self, x):
            return -self.wave(x.nonsense()) if self.negate else x
    """
    assert bench.verdict(text, old, new).run == run


@pytest.mark.parametrize("key", ["count", "generator", "count (opaque)"])
def test_the_words_of_a_key_do_not_change_how_its_value_is_compared(bench, key):
    verdict = bench.verdict(f"def f(x):\n    return {{{key!r}: 1 + 1, 'x': x.sin()}}\n", "1 + 1", "1 + 2")
    assert verdict.run == "different"
    assert verdict.detail.startswith(f"the result[{key!r}] is 3 instead of 2")


FORWARD = """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc, self.step = nn.Linear(4, 4), 0

    def forward(self, x):
        h = self.fc(x)
        {}
"""


@pytest.mark.parametrize(
    ("body", "old", "new", "run"),
    [
        ("h.retain_grad(); self.h = h; h.mul_(2); return h", "h.mul_(2)", "self.h = h = h * 2", "different"),
        (
            "self.fc.bias.data.div_(2); return x.sin()",
            "self.fc.bias.data.div_(2)",
            "self.fc.bias = nn.Parameter(self.fc.bias.data / 2)",
            "different",
        ),
        ("h += torch.linspace(0, 1, 4); return h", "h += ", "h = h + ", "not-run"),
        ("both = [h, x]\n        h *= 2\n        return h + both[self.step < 500]", "h *= 2", "h = h * 2", "not-run"),
        ("h += x; return h", "h += ", "h = h + ", "equal"),
    ],
)
def test_equal_numbers_are_not_enough_for_a_change_by_hand(bench, body, old, new, run):
    assert [each.run for each in bench.compare(FORWARD.format(body), (old, new))] == [run]
