"""Every edit keeps its result's device, when the input is on an accelerator and an index or a value is on the CPU.

Fake tensors on a device that exists only in Python apply torch's rules for devices, and need no GPU.
"""

import json
import subprocess
import sys

import pytest
import torch
from support.placements import BODIES, versions
from torch.utils import backend_registration

ON_A_FAKE_DEVICE = """
import json, logging, sys
import torch
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.symbolic_shapes import ShapeEnv

logging.disable()
torch.utils.backend_registration._setup_privateuseone_for_python_backend("mock")


def outcome(source):
    exec(source, names := {})
    try:
        with FakeTensorMode(shape_env=ShapeEnv()):
            return str(names["f"](torch.empty(3, 4, device="mock:0")).device)
    except RuntimeError as error:
        return str(error)


print(json.dumps({name: list(map(outcome, sources)) for name, sources in json.load(sys.stdin).items()}))
"""


@pytest.fixture(scope="module")
def outcomes():
    """For each case, the original and its edits, each with its result's device or its error."""
    if not hasattr(backend_registration, "_setup_privateuseone_for_python_backend"):
        pytest.skip(f"torch {torch.__version__} has no device that exists only in Python")
    sources = {name: versions(name) for name in BODIES}
    # In a process of its own, since a device cannot be taken back.
    printed = subprocess.check_output([sys.executable, "-c", ON_A_FAKE_DEVICE], input=json.dumps(sources), text=True)
    return {name: list(zip(sources[name], each, strict=True)) for name, each in json.loads(printed).items()}


@pytest.mark.parametrize("name", BODIES)
def test_an_edit_keeps_the_device(outcomes, name):
    (_, device), *edited = outcomes[name]
    assert device in ("mock:0", "cpu") and edited
    assert [(source, outcome) for source, outcome in edited if outcome != device] == []


@pytest.mark.gpu
@pytest.mark.parametrize("name", BODIES)
def test_an_edit_gives_the_same_on_a_gpu(name):
    def result(source):
        exec(source, names := {})
        torch.manual_seed(0)
        return names["f"](torch.randn(3, 4).cuda())

    original, *edited = versions(name)
    for source in edited:
        torch.testing.assert_close(result(source), result(original), msg=source)
