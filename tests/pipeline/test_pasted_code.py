"""Code that uses names which nothing defines."""

from textwrap import dedent

import pytest
from support import fixing

IMPORTS = "import torch\nfrom torch import nn\n"
MODEL = """
class Model({base}):
    def __init__(self):
        super().__init__({passed})
        self.layer = nn.Linear({width}, {width})
    def forward(self, x):
        y = self.layer(x).tanh()
        y *= {factor}
        z = y.exp()
        z[:, 0] = x[:, 1]
        return z
"""


def model(base="nn.Module", passed="", width="4", factor="2"):
    return MODEL.format(base=base, passed=passed, width=width, factor=factor)


@pytest.fixture(scope="module", autouse=True)
def verifier():
    with fixing.shared_verifier():
        yield


@pytest.mark.parametrize(
    "source",
    [
        model(base="Trainable"),
        model(base="kit.Trainable", passed="'name'"),
        model(width="self.hp.net.width", factor="self.hp['scale']"),
        model(width="WIDTH", factor="options.gamma"),
    ],
)
def test_bases_and_settings_are_stood_in_for(source):
    _, findings = fixing.fix({"model.py": IMPORTS + source}, verify=True)
    assert [(each.fixed, each.run, each.static) for each in findings] == [(True, "repaired", "safe")] * 2
    assert all("stand-ins" in each.evidence for each in findings)


def test_customary_imports_are_taken_as_made():
    pasted, findings = fixing.fix({"model.py": model(factor="F.relu(x)")}, verify=True)
    imports = IMPORTS + "import torch.nn.functional as F\n"
    whole, _ = fixing.fix({"model.py": imports + model(factor="F.relu(x)")}, verify=True)
    assert imports + pasted["model.py"].replace("import torch\n", "") == whole["model.py"]
    assert [each.run for each in findings] == ["repaired"] * 2


def test_a_run_with_stand_ins_clears_no_doubt():
    source = IMPORTS + dedent("""
        import copy
        def shift(x):
            y = x.sin()
            kept = copy.copy([y]) if RECORDING else None
            del kept
            y += 1
            return y
        """)
    assert fixing.fix({"model.py": source}, verify=True)[0]["model.py"] == source
    assert "y = y + 1" in fixing.fix({"model.py": source + "RECORDING = 1\n"}, verify=True)[0]["model.py"]


def test_verify_stands_in_for_nothing():
    old = model(factor="gain")
    (comparison,) = fixing.compare({"model.py": IMPORTS + old}, {"model.py": IMPORTS + old.replace("gain", "loss")})
    assert comparison.run == "not-run"


def test_code_that_is_missing_is_named_once(workspace):
    workspace.add("model.py", IMPORTS + model(base="Trainable", width="choose_width()", factor="self.schedule()"))
    done = workspace.run("fix", "--no-cache", "--jobs", "1", "model.py")
    text = done.out.decode() + done.err
    assert text.count("choose_width") == 1
    assert "Some code could not run, as nothing defines choose_width." in text
