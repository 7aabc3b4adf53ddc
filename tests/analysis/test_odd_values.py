"""Values that most runs do not show: an index without dimensions, integers, complex numbers and empty selections."""

from textwrap import dedent, indent

import pytest
from support.fixing import fix
from support.observing import difference

HEAD = "import numpy as np\nimport torch\nimport torch.nn.functional as F\nfrom torch import nn\n\n"
TENSORS = "x: torch.Tensor, k: torch.Tensor"
HALVED = "for t in range(len(rows)):\n    out[t] = rows[t] * 0.5\nreturn out"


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
