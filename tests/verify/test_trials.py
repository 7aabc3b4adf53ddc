"""What the code itself allows for is tried, and can refute an edit."""

import pytest

LAYER = """
class Net(nn.Module):
    def __init__(self, width{option}):
        super().__init__()
        {set_up}

    def forward(self, x):
        skip = x.sin()
        h = {made}
        h *= 2
        return h + skip
"""
POSITIONS = """
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = nn.Linear(4, 4)

    def forward(self, x):
        h = self.layer(x)
        h += torch.linspace(0, 1, 4)
        return h
"""


@pytest.mark.parametrize(
    ("option", "set_up", "made", "tried"),
    [
        (", depth=2", "self.f = nn.Sequential(*(nn.Tanh() for _ in range(depth)))", "self.f(skip)", "depth=0"),
        (", depth=3", "self.f = nn.Sequential(*(nn.Tanh() for _ in range(depth - 1)))", "self.f(skip)", "depth="),
        (", depth=2", "self.f = nn.Tanh() if depth > 1 else nn.Identity()", "self.f(skip)", "depth="),
        (", make=nn.Softsign", "self.f = nn.Sequential(make(), nn.Dropout())", "self.f(skip)", "eval mode"),
        (", hidden=(4, 4)", "self.f = nn.Sequential(*(nn.Linear(n, n) for n in hidden))", "self.f(skip)", "hidden=()"),
        (", make=nn.Softsign", "self.f = make()", "self.f(skip)", "make=Identity"),
        (", kind='soft'", "self.f = {'soft': nn.Softsign, 'none': nn.Identity}[kind]()", "self.f(skip)", "kind='none'"),
        ("", "self.active = True", "[skip, skip.cos()][self.active]", "`active` turned over"),
    ],
)
def test_an_option_under_which_a_layer_returns_its_input(bench, option, set_up, made, tried):
    text = LAYER.format(option=option, set_up=set_up, made=made)
    verdict = bench.verdict(text, "h *= 2", "h = h * 2")
    assert verdict.run == "different"
    assert tried in verdict.detail
    assert [each.run for each in bench.compare(text, ("h *= 2", "h = h * 2"))] == ["not-run"]


@pytest.mark.parametrize(("option", "test"), [("remember=False", "remember"), ("forget", "not forget")])
def test_an_option_that_only_matters_beside_another(bench, option, test):
    text = f"""
        class Net(nn.Module):
            def __init__(self, depth=2):
                super().__init__()
                self.f = nn.Tanh() if depth > 1 else nn.Identity()

            def forward(self, x, {option}):
                skip = x.sin()
                if {test}:
                    self.memory = skip
                h = self.f(skip)
                h *= 2
                return h
        """
    assert [each.run for each in bench.compare(text, ("h *= 2", "h = h * 2"))] == ["not-run"]


@pytest.mark.parametrize(
    ("line", "run"),
    [
        ("return net(x)", "equal"),
        ("return net(x)  # no autocast, and no net.bfloat16()", "equal"),
        ("return net.bfloat16()(x)", "different"),
        ("with torch.autocast('cpu'): return net(x)", "different"),
    ],
)
def test_the_precisions_of_another_file(bench, line, run):
    bench.write(f"def train(net, x):\n    {line}\n", "train.py")
    assert bench.verdict(POSITIONS, "h += ", "h = h + ").run == run


def test_a_sibling_experiment_has_its_own_precision(bench):
    bench.write("def train(net, x):\n    with torch.autocast('cpu'): return net.bfloat16()(x)\n", "mixed/model.py")
    code = bench.write(POSITIONS, "plain/model.py")
    (verdict,) = bench.check(code, [bench.edit(code, "h += ", "h = h + ")])
    assert verdict.run == "equal"


def test_a_size_of_one_that_an_option_gives(bench):
    text = """
        class Gate(nn.Module):
            def __init__(self, width, gates=None):
                super().__init__()
                self.layer = nn.Linear(width, gates or width)

            def forward(self, x):
                out = torch.zeros_like(x)
                out[:] = self.layer(x)
                return out
    """
    verdict = bench.verdict(text, "out[:] =", "out =")
    assert verdict.run == "different"
    assert "gates=1" in verdict.detail


def test_a_count_of_one(bench):
    text = """
        def blend(x, count=3):
            h = x.sin()
            total = h if count == 3 - 2 else h * count
            h *= 2
            return h + total
        """
    assert "count=1" in bench.verdict(text, "h *= 2", "h = h * 2").detail


def test_an_optional_argument_is_given(bench):
    text = "def f(x, start=None):\n    h = [start, x * 2][start is None]\n    h += x\n    return h\n"
    assert bench.verdict(text, "h += x", "h = h + x").run == "different"


@pytest.mark.parametrize(
    ("new", "run"),
    [
        ("y.slice_scatter(y[order, 1:3], 1, 1, 3)", "different"),
        ("y.slice_scatter(y[order, 1:3].expand(len(y), 2), 1, 1, 3)", "equal"),
    ],
)
def test_an_index_may_be_a_number(bench, new, run):
    text = "def f(x, order):\n    y = x.erf() * 2\n    y[:, 1:3] = y[order, 1:3].sin()\n    return y\n"
    verdict = bench.verdict(text, "y[:, 1:3] = y[order, 1:3].sin()", "y = " + new.replace("1:3]", "1:3].sin()"))
    assert verdict.run == run, verdict.detail


@pytest.mark.parametrize(("given", "run"), [("x.cos()", "equal"), ("torch.load('missing.pt')", "different")])
def test_a_helper_whose_caller_cannot_run_may_be_given_a_row(bench, given, run):
    text = f"""
        def fill(x, w):
            h = x * 2
            h[:] = w.sin()
            return h

        def main(x):
            return fill(x, {given})
    """
    assert bench.verdict(text, "h[:] = w.sin()", "h = w.sin().reshape_as(h) + 0 * h").run == run


def test_options_are_also_tried_where_another_one_leads_to_the_edit(bench):
    text = LAYER.format(option=", make=nn.Softsign", set_up="self.f = make()", made="self.f(skip)")
    text = text.replace("(self, x)", "(self, x, extra=None)").replace(
        "h *= 2", "if extra is not None:\n            h *= 2"
    )
    assert bench.verdict(text, "h *= 2", "h = h * 2").run == "different"


def test_a_number_selects_a_view_where_a_tensor_copies(bench):
    text = "def f(x, order):\n    h = x * 2\n    row = h[order]\n    row += 1\n    return h, row\n"
    assert [each.run for each in bench.compare(text, ("row += 1", "row = row + 1"))] == ["not-run"]


def test_a_model_of_no_layers_is_tried_with_other_arguments_too(bench):
    text = """
    class Net(nn.Module):
        def __init__(self, depth=3):
            super().__init__()
            self.body = nn.Sequential(*[nn.Linear(3, 3) for _ in range(depth - 1)])

        def forward(self, x, steps=2):
            for _ in range(steps - 1):
                x = x.sin()
            h = self.body(x)
            h *= 2
            return h
    """
    assert [each.run for each in bench.compare(text, ("h *= 2", "h = h * 2"))] != ["equal"]
