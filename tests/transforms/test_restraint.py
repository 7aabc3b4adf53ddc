"""What `fix` leaves of working code when nothing is run, and what it does not call an error."""

from textwrap import dedent

import pytest
import torch
from support import fixing


def fixed(body, *, verify=False):
    files, findings = fixing.fix({"model.py": f"import torch\n\n\n{dedent(body)}"}, verify=verify)
    return files["model.py"], findings


STORE = """\
def moments(x: torch.Tensor):
    out = {}
    out[..., 1] = 2 * out[..., 1]
    return out
"""


def test_a_scatter_waits_for_a_run_unless_it_cures_an_error():
    text, [finding] = fixed(STORE.format("2 * x"))
    assert "out = 2 * x\n    out[" in text
    assert "only after a run" in finding.reason
    with fixing.shared_verifier():
        assert "torch.cat" in fixed(STORE.format("2 * x"), verify=True)[0]
    assert fixed(STORE.format("torch.tanh(x)"))[1][0].fixed


def test_writes_in_a_row_share_one_copy():
    text, _ = fixed("""\
    def links(nodes, stay):
        scores = torch.relu(nodes)
        scores.fill_diagonal_(0)
        scores.fill_diagonal_(stay)
        return scores
    """)
    assert text.count(".clone()") == 1
    exec(text + "links(torch.ones(2, 2, requires_grad=True), 2.0).sum().backward()", {})


@pytest.mark.parametrize(
    "body",
    [
        "def f(n):\n    return torch.nn.Parameter(torch.empty(n), requires_grad=False).fill_(1)",
        "def f(name, x):\n    parts = list(name.split(x))\n    parts[0] += '-new'\n    return parts",
        "def f(own, x):\n    h = torch.cos(x) * 2\n    h[1:] = own.dot(h, x)[1:]\n    return h",
        "def f(x):\n    n = torch.cos(x).long()\n    n += torch.min(n)\n    return n",
        "def f(x):\n    h = (torch.cos(x) + 2).pow_(-0.5)\n    h += 1\n    return h",
    ],
)
def test_working_code_gets_no_likely_error(body):
    assert not [finding for finding in fixed(body + "\n")[1] if finding.likely_error]


@pytest.mark.parametrize(
    ("body", "arguments"),
    [
        ("r = torch.empty(a.size(1))\n    torch.sum(a.half(), 0, out=r)", "torch.full((4, 2), 30001.0), None"),
        ("r = torch.empty_like(b)\n    torch.add(a, a, out=r)", "torch.ones(2).long(), torch.ones(2)"),
    ],
)
def test_a_result_keeps_the_dtype_that_out_gave_it(body, arguments):
    old = f"def f(a, b):\n    {body}\n    return r\n"
    new, _ = fixed(old)
    assert "out=" not in new
    results = []
    for text in old, new:
        exec(f"{text}result = f({arguments})", names := {"torch": torch})
        results.append(names["result"])
    torch.testing.assert_close(*results, rtol=0, atol=0)


def test_a_sum_of_no_tensors_is_not_stacked():
    body = """\
    def f(x):
        out = torch.zeros_like(x)
        for t in range(len(x)):
            out[t] = sum(x[k] for k in range(t + 1) if x[k].sum() > -20)
        return out
    """
    with fixing.shared_verifier():
        exec(fixed(body, verify=True)[0], names := {})
    assert not names["f"](torch.full((2, 2), -50.0)).any()


def test_a_store_into_a_new_buffer_needs_no_copy():
    source = (
        "import torch\n"
        "def unroll(x, cell):\n"
        "    out = torch.zeros_like(x)\n"
        "    out[0] = x[0]\n"
        "    for t in range(1, len(x)):\n"
        "        out[t] = cell(out[t - 1] * x[t])\n"
        "    return out\n"
    )
    files, _ = fixing.fix({"model.py": source}, verify=False)
    assert files["model.py"].count(".clone()") == 1


def test_the_diagonal_of_what_may_be_a_cube_is_not_scattered():
    text, _ = fixed(
        """\
    def links(nodes):
        scores = torch.relu(nodes)
        scores.fill_diagonal_(0)
        return scores
    """,
        verify=True,
    )
    scope = {}
    exec(text, scope)
    scores = scope["links"](scope["torch"].ones(2, 2, 2, requires_grad=True))
    scores.sum().backward()
    assert scores.sum() == 6
