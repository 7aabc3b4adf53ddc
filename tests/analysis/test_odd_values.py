"""Values that most runs do not show: an index without dimensions, integers, complex numbers and empty selections."""

from textwrap import dedent, indent

import pytest
from support.fixing import fix, shared_verifier
from support.observing import difference

HEAD = "import numpy as np\nimport torch\nimport torch.nn.functional as F\nfrom torch import nn\n\n"
TENSORS = "x: torch.Tensor, k: torch.Tensor"
HALVED = "for t in range(len(rows)):\n    out[t] = rows[t] * 0.5\nreturn out"


@pytest.fixture(scope="module", autouse=True)
def verifier():
    with shared_verifier():
        yield


def fixed(source, *, verify=False):
    return fix({"model.py": source}, verify=verify)[0]["model.py"]


def assert_same(body, arguments, *, parameters="x, k", verify=False):
    before = f"{HEAD}def run({parameters}):\n{indent(dedent(body), '    ')}\n"
    driver = f"def drive(make):\n    import types\n    return run({arguments})"
    assert difference(before, fixed(before, verify=verify), driver) is None


@pytest.mark.parametrize(
    "index",
    [
        "k.argsort()[..., 0]",
        "k.topk(2).indices[..., 0]",
        "k.argsort().unbind()[0]",
        "k.kthvalue(2)[1]",
        "k.max(0).indices",
        "k.argsort()[:1].view(())",
        "k.argsort()[k.argmax() * 1]",
        "torch.searchsorted(k.sort()[0], k.min())",
        "torch.bucketize(k.min(), k.sort()[0])",
    ],
)
def test_an_index_without_dimensions_selects_a_view(index):
    assert_same(f"h = x.sin()\nrow = h[{index}]\nrow += 1\nreturn h", "make(3, 3), make.data(3)", parameters=TENSORS)


def test_an_index_with_dimensions_still_copies():
    body = "rows = x[torch.topk(k, 2).indices.view(-1)]; rows += 1; return rows"
    before = f"{HEAD}def run({TENSORS}):\n    {body}\n"
    assert "rows = rows + " in fixed(before)


@pytest.mark.parametrize(
    "counts",
    [
        "F.pad(k, (1, 0))[:, 1:]",
        "k.repeat_interleave(1, dim=0)",
        "torch.diff(k, prepend=k[:, :1] * 0)",
        "k.prod(1)",
        "abs(k)",
        "sum(row for row in k)",
        "torch.outer(k[0], k[1])",
        "(k @ k)",
    ],
)
def test_integers_outlast_any_operator_that_takes_them(counts):
    arguments = "make(3, 3).bfloat16(), torch.arange(1, 10).view(3, 3)"
    assert_same(f"h = torch.sin(x)\nh *= torch.sqrt({counts})\nreturn h", arguments)
    assert_same(f"rows = {counts}\nout = torch.zeros_like(rows)\n{HALVED}", arguments)


def test_an_attribute_of_an_argument_may_hold_integers():
    arguments = "make(3).bfloat16(), types.SimpleNamespace(degree=torch.arange(1, 4))"
    assert_same("h = torch.sin(x)\nh *= k.degree.rsqrt()\nreturn h", arguments)


@pytest.mark.parametrize("keeping", ["self.register_buffer('prior', counts)", "self.prior = counts / counts.sum()"])
def test_a_constructor_may_be_given_integers(keeping):
    before = HEAD + dedent(f"""
        class Net(nn.Module):
            def __init__(self, counts):
                super().__init__()
                self.head = nn.Linear(3, 3)
                {keeping}

            def forward(self, x):
                logits = self.head(x)
                logits += self.prior.log()
                return logits
        """)
    driver = "def drive(make):\n    return Net(torch.arange(1, 4)).bfloat16()(make(3).bfloat16())"
    assert difference(before, fixed(before), driver) is None


def test_a_real_value_is_stored_as_a_complex_one():
    body = "out = torch.zeros_like(x)\nfor t in range(len(x)):\n    out[t] = x[t].abs()\nreturn out"
    assert_same(body, "torch.complex(make(3, 2), make(3, 2))", parameters="x")


@pytest.mark.parametrize(
    ("count", "given"),
    [
        ("len(k.split())", "''"),
        ("len(x.shape[2:])", "None"),
        ("k.sum(1).tolist()[0]", "torch.zeros(2, 2).long()"),
        ("len(torch.sin(x)[k])", "torch.zeros(3).bool()"),
        ("len(k(x[x[:, 0] > 50]))", "nn.Tanh()"),
    ],
)
def test_a_count_of_rows_may_be_zero(count, given):
    body = f"n = {count}\nout = x.new_zeros(n)\nfor t in range(n):\n    out[t] = torch.tanh(x * t).sum()\nreturn out"
    assert_same(body, f"make(3, 3), {given}")


@pytest.mark.parametrize("listed", ["[i for i in (0, 1) if k[i]]", "np.nonzero(k.numpy())[0].tolist()"])
def test_a_list_of_positions_may_be_empty(listed):
    body = f"h = torch.sigmoid(x)\nseen = {listed}\nh[seen] *= 2\nreturn h"
    assert_same(body, "make(3, 3), torch.zeros(2).long()", verify=True)


def test_a_number_may_overflow_a_half():
    assert_same("h = torch.sigmoid(x)\nh[:, [0, 2]] = -1e9\nreturn h.softmax(1)", "make(3, 3).half(), 0", verify=True)


def test_rows_of_a_broadcast_tensor_are_one():
    body = "h, _ = torch.broadcast_tensors(x.sin(), torch.zeros(2, 1))\na, b = h[0], h[1]\na += 1\nreturn a, b"
    assert_same(body, "make(3), 0")


ROWS = "out = torch.zeros_like(x)\nfor i in range(len(x)):\n    out[i] = {}\nreturn out"
ENTRIES = ROWS.replace("torch.zeros_like(x)", "x.new_zeros(len(x))")
BYTES = "(torch.arange(12).view(3, 4) * 20).byte(), 0"
HALVES = "make(3).bfloat16(), 1.5"


@pytest.mark.parametrize(
    ("body", "arguments"),
    [
        ("y = x.clone()\ny += torch.arange(4)\nreturn y", BYTES),
        ("y = x.clone()\ny += y.cumsum(0)\nreturn y", BYTES),
        (ROWS.format("x[i] * torch.arange(4)"), BYTES),
        (ROWS.format("x[i] * 2"), "torch.ones(2, 2).bool(), 0"),
        ("y = x.clone()\ny[:, 0] = x[:, 1].type_as(y) / 7\nreturn y", BYTES),
        ("y = x.clone() * len(k)\ny[:, 0] = k\nreturn y", "torch.ones(2, 2).int(), torch.ones(2).long()"),
        (ROWS.format("torch.linalg.svdvals(x[i])"), "torch.complex(make(2, 3, 3), make(2, 3, 3)), 0"),
        ("y = torch.empty_like(x)\ntorch.abs(x, out=y)\nreturn y", "torch.ones(3, dtype=torch.cfloat), 0"),
        ("y = x.new_empty(6)\ntorch.cat([k, k], out=y)\nreturn y", "make.data(3), torch.arange(3)"),
        ("y = torch.sin(x)\ny += torch.arange(len(x) * k)[:3]\nreturn y", HALVES),
        ("y = torch.sin(x)\ny += torch.arange(np.sqrt(9))\nreturn y", HALVES),
        ("y = torch.sin(x) / x.double().norm()\ny += x.double().mean(0)\nreturn y", "make(3, 4), 0"),
    ],
)
def test_a_write_keeps_its_dtype(body, arguments):
    assert_same(body, arguments, verify=True)
    assert_same(body, arguments)


@pytest.mark.parametrize(
    ("body", "arguments"),
    [
        ("y = torch.sin(x)\nk = torch.tanh(k).to(y)\ny[k < 0] = 0\nreturn y", "make(3, 3), torch.tensor([-1.0, 1, 1])"),
        ("y = torch.sin(x)\nF.elu_(y, 1.0, 2.0)\nreturn y", "make(3), 0"),
        ("y = torch.sin(x)\ny[k, :] = 0\nreturn y", "make(3, 3), []"),
        ("x = F.pad(x, (0, 0, -1, -1))\n" + ROWS.format("x[i].sin()"), "make(2, 3), 0"),
        (ENTRIES.format("sum((x[j].sum() for j in range(i)), 0)"), "make(3, 2), 0"),
        (ROWS.format("abs(sum(v for v in x[i:] if v > -1e6))"), "make(3) - 1e9, 0"),
    ],
)
def test_a_spelling_takes_all_that_the_write_took(body, arguments):
    assert_same(body, arguments, verify=True)
    assert_same(body, arguments)


def test_a_default_number_may_give_way_to_a_column():
    body = "y = x.float() + 1\ny[:, 0] = fill\nreturn y"
    assert_same(body, "make(3, 4), make(3)", parameters="x: torch.Tensor, fill=0.0", verify=True)


@pytest.mark.parametrize(
    "loop",
    [
        "for i in range(len(x)):\n    if i == 0 or x[i].max() < 1e6:\n        j = i\n    out[j] = x[i].sin()",
        (
            "n = 2\nfor i in range(0, len(x), n):\n    out[i:i + n] = x[i:i + n].sin()\n"
            "    if x[i].max() > 1e6:\n        n = 3"
        ),
    ],
)
def test_a_binding_from_an_earlier_step_proves_no_order(loop):
    assert_same(f"out = torch.zeros_like(x)\n{loop}\nreturn out", "make(6, 2) + 1e7, 0", verify=True)


def test_a_method_may_change_a_count_of_rows():
    before = HEAD + dedent("""
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.head, self.n = nn.Linear(2, 2), 3

            def adapt(self, x):
                if x.max() > 1e6:
                    self.n -= 1

            def forward(self, x):
                out = x.new_zeros(self.n, len(x), 2)
                self.adapt(x)
                for i in range(self.n):
                    out[i] = self.head(x)
                return out
        """)
    assert (
        difference(before, fixed(before, verify=True), "def drive(make):\n    return Net()(make(2, 2) + 1e7)") is None
    )


def test_what_goes_into_an_embedding_holds_integers():
    before = HEAD + dedent("""
        class Net(nn.Module):
            def __init__(self):
                super().__init__()
                self.table = nn.Embedding(6, 4)

            def forward(self, ids):
                h = self.table(ids)
                h += torch.log1p(ids).unsqueeze(-1)
                return h
        """)
    assert difference(before, fixed(before), "def drive(make):\n    return Net().bfloat16()(torch.arange(3))") is None


def test_a_value_of_one_entry_is_broadcast_over_listed_positions():
    before = HEAD + dedent("""
        order = torch.tensor([2, 0, 1])
        def fill(x, w):
            out = torch.zeros_like(x)
            out[order, order] = w[:1]
            return out
        def run(x):
            return fill(x.sin() @ torch.ones(3, 3), torch.ones(3, 3) * x.sum())
        """)
    driver = "def drive(make):\n    return fill(make(3, 3), make(3, 3)), fill(make(3, 3), make(3))"
    after = fixed(before, verify=True)
    assert "index_put" in after
    assert difference(before, after, driver) is None


@pytest.mark.parametrize(
    "body",
    [
        "y = x.float() + 1\ny *= scale\nreturn y",
        "y = x.float() + 1\ny.mul_(scale / 2)\nreturn y",
        "y = x.float() + 1\ny += x.float() * scale\nreturn y",
        "y = x.float() + 1\ny.clamp_(max=scale)\nreturn y",
    ],
)
@pytest.mark.parametrize("verify", [False, True])
def test_a_tensor_in_place_of_a_default_number_does_not_widen_the_result(body, verify):
    assert_same(body, "make(3, 4).double(), make(4).double()", parameters="x: torch.Tensor, scale=1.0", verify=verify)


@pytest.mark.parametrize(
    ("body", "scale"),
    [
        ("out = torch.zeros_like(x)\nfor t in range(len(x)):\n    out[t] = x[t] * scale\nreturn out", "make(1, 1)"),
        ("out = x.new_zeros(len(x))\nfor t in range(len(x)):\n    out[t] = x[t].sum() * scale\nreturn out", "make(1)"),
        ("y = x.sin()\ny[:, 0] = y[:, 0] * scale\nreturn y", "make(1, 3)"),
        (
            "t = x.sum(1)\nm = t.new_zeros(len(t), 2, 2)\nm[:, 0, 0] = t.cos() * scale\nm[:, 0, 1] = t\n"
            "m[:, 1, 1] = t.cos()\nreturn m",
            "make(1, 3)",
        ),
    ],
)
@pytest.mark.parametrize("parameter", ["scale", "scale=1.0"])
def test_a_factor_with_a_leading_axis_of_one_adds_no_axis(body, scale, parameter):
    assert_same(body, f"make(3, 4), {scale}", parameters=f"x: torch.Tensor, {parameter}", verify=True)


def test_labels_may_be_an_array_of_narrow_integers():
    body = "y = x.sin()\ny[torch.arange(len(x)), k] -= 0.3\nreturn y"
    assert_same(body, "make(3, 4), np.array([0, 2, 1], dtype='int8')", verify=True)


@pytest.mark.parametrize(
    "body",
    [
        "y = x.clone()\ny += k\nreturn y",
        "y = x * 2\ny.mul_(k)\nreturn y",
        "y = x.clone()\ny[:1] += k\nreturn y",
        "y = torch.empty_like(x)\ntorch.mul(x, k, out=y)\nreturn y",
    ],
)
@pytest.mark.parametrize("verify", [False, True])
def test_integers_of_another_argument_do_not_widen_the_result(body, verify):
    arguments = "torch.tensor([100, 7], dtype=torch.uint8), torch.tensor([200])"
    assert_same(body, arguments, parameters=TENSORS, verify=verify)


@pytest.mark.parametrize(
    "activation",
    [
        "nn.RReLU(inplace=True)(h)",
        "F.rrelu(h, inplace=True)",
        "F.rrelu_(h)",
        "torch.rrelu_(h)",
        "(lambda layer: layer(inplace=True))(nn.RReLU)(h)",
    ],
)
def test_rrelu_keeps_the_layout_that_dropout_draws_by(activation):
    body = f"h = x.sin().transpose(0, 1)\nh = {activation}\nreturn F.dropout(h * 2)"
    assert_same(body, "make(3, 5), None", parameters=TENSORS)
