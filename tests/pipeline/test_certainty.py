"""A finding says what is known of its error, and no more."""

import json

import pytest
from support.fixing import shared_verifier
from support.samples import GATE

from deinplace.analysis.limits import Steps

WORDS = {"seen": "raised in a run", "likely": "likely to raise", "never": "cannot raise", "unknown": "cannot tell"}
NET = """\
from torch import nn
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.body = nn.Sequential(nn.Linear(4, 4), {layer})
    def forward(self, x):
        y = self.body(x){then}
        y *= 2
        return y
"""


@pytest.fixture(scope="module", autouse=True)
def verifier():
    with shared_verifier():
        yield


def findings(workspace, source, *command):
    workspace.add("model.py", source)
    found = json.loads(workspace.run(*command, "--no-cache", "--jobs", "1", "--format", "json").out)["findings"]
    for each in found:
        assert [known for known, words in WORDS.items() if words in each["message"]] == [each["raises"]]
        assert each["likely_error"] == (each["raises"] in ("seen", "likely"))
    return sorted(found, key=lambda each: each["line"])


@pytest.mark.parametrize(
    ("body", "raises"),
    [
        ("y = x.exp(); y += 1", "likely"),
        ("y = x.sin(); y += 1", "never"),
        ("y = layer(x); y += 1", "unknown"),
        ("y = x; y.add_(1)", "unknown"),  # the caller may have saved it
        ("y = x.clone()\n    for i in range(3):\n        y[i] = x[i] * 2\n        layer(y)", "unknown"),
    ],
)
def test_without_a_run(workspace, body, raises):
    source = f"import torch\ndef f(x: torch.Tensor, layer):\n    {body}\n    return y\n"
    assert [each["raises"] for each in findings(workspace, source, "check")] == [raises]


def test_a_run_shows_the_error(workspace):
    assert [each["raises"] for each in findings(workspace, GATE, "fix")] == ["seen"]


def test_a_run_shows_an_error_that_was_not_expected(workspace):
    source = "import torch\ndef f(x):\n    y = getattr(torch, 'ex' + 'p')(x.sin())\n    y += x\n    return y\n"
    assert [each["raises"] for each in findings(workspace, source, "check")] == ["unknown"]
    assert [each["raises"] for each in findings(workspace, source, "fix")] == ["seen"]


@pytest.mark.parametrize(
    ("layer", "then"), [("nn.ReLU(inplace=True)", ".sigmoid()"), ("nn.LeakyReLU(inplace=True)", "")]
)
def test_only_the_edit_that_cures_is_a_repair(workspace, layer, then):
    flag, write = findings(workspace, NET.format(layer=layer, then=then), "fix")
    assert (flag["run"], flag["likely_error"], write["run"], write["raises"]) == ("equal", False, "repaired", "seen")
    (only,) = findings(workspace, NET.format(layer=layer, then=then), "fix", "--minimal")
    assert only["line"] == write["line"]


@pytest.mark.parametrize("flag", ["INPLACE", "True"])
def test_a_setting_that_loses_its_effect_is_named(workspace, flag):
    workspace.add("model.py", "INPLACE = True\n" + NET.format(layer=f"nn.ReLU(inplace={flag})", then=".sin()"))
    done = workspace.fix("--diff")
    assert b"inplace=False" in done.out
    assert (f"`{flag}` then has no effect here" in done.err) == (flag == "INPLACE")


@pytest.mark.parametrize("form", ["text", "json", "markdown", "github", "sarif"])
@pytest.mark.parametrize("flags", [[], ["--minimal"]])
def test_a_function_that_was_given_up_is_named_once(workspace, monkeypatch, form, flags):
    monkeypatch.setattr("deinplace.analysis.limits.IN_JUDGED_FUNCTION", Steps(20, 0))
    workspace.add("model.py", "import torch\ndef long(x):\n    h = x.sin()\n" + "    h += x.cos()\n" * 40)
    out = workspace.run("check", "--no-cache", "--format", form, *flags).out.decode()
    said = json.dumps(json.loads(out)["given_up"]) if form == "json" else out
    assert said.count("gave up on `long`") == 1
