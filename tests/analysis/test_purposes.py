"""An error is likely only where the project shows a tensor, and training that reaches it."""

import pytest
from support import fixing

from deinplace.analysis.limits import MAX_FILES

SCORE = "import torch\n\n\ndef score(x):\n    p = x.softmax(-1)\n    p *= 2\n    return p\n"
LAYER = """\
from torch import nn
from .ops import score
class Net(nn.Module):
    def forward(self, x):
        return score(x)
"""
INFERS = "import torch\ndef report(tools, x):\n    with torch.no_grad():\n        return tools.score(x)\n"


def findings(files):
    return [(each.likely_error, each.fixed) for each in fixing.fix(files, verify=False)[1]]


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        ({}, [(False, True)]),
        ({"pkg/net.py": LAYER}, [(True, True)]),
        ({"pkg/report.py": INFERS}, []),
        ({"pkg/report.py": INFERS, "pkg/net.py": LAYER}, [(True, True)]),
        ({"pkg/report.py": INFERS, "pkg/__init__.py": "from .ops import score\n"}, [(False, True)]),
    ],
    ids=["no caller", "a layer", "inference", "both", "exported"],
)
def test_a_function_of_a_library(others, expected):
    assert findings({"pkg/__init__.py": "", "pkg/ops.py": SCORE, **others}) == expected


def test_a_file_on_its_own_is_taken_to_be_trained_with():
    assert findings({"ops.py": SCORE}) == [(True, True)]


def test_two_entries_of_what_may_be_a_dict_are_not_one_tensor():
    source = 'import torch\ndef f(labels):\n    labels["boxes"][:, 0] /= labels["width"]\n'
    assert not any(likely for likely, _ in findings({"ops.py": source}))


def test_a_sum_that_goes_into_data_is_not_listed():
    source = "import torch\ndef merge(layer, a, b):\n    w = torch.mm(a, b)\n    w += a\n    layer.weight.data = w\n"
    assert findings({"ops.py": source}) == []


def test_a_path_is_no_tensor():
    source = (
        "import torch\nfrom pathlib import Path\nfrom hub import locate\n"
        "def unpack(weights, name):\n"
        "    root = Path(locate(weights.sum())).resolve()\n"
        "    root /= name\n"
        "    return root\n"
    )
    assert findings({"ops.py": source}) == []


@pytest.mark.parametrize(("members", "is_likely"), [("buffers", False), ("parameters", True)])
def test_only_parameters_are_leaves_that_need_a_gradient(members, is_likely):
    source = (
        "from torch import nn\n"
        "class Net(nn.Module):\n"
        "    def forward(self, x):\n"
        f"        for each in self.{members}():\n"
        "            each.mul_(0.5)\n"
        "        return x\n"
    )
    assert any(likely for likely, _ in findings({"ops.py": source})) == is_likely


@pytest.mark.parametrize(("line", "is_likely"), [("# see tools.score(x)", False), ("measure = tools.score", True)])
def test_a_comment_does_not_count_among_too_many_callers(line, is_likely):
    others = {f"pkg/part{number}.py": f"import tools\n{line}\n" for number in range(MAX_FILES + 1)}
    assert findings({"pkg/__init__.py": "", "pkg/ops.py": SCORE, **others}) == [(is_likely, True)]
