import runpy

SCRIPT = """\
import deinplace
import torch

with deinplace.trace() as found:
    y = torch.ones(2, requires_grad=True).exp()
    y *= 2
    y.sum().backward()
"""


def test_the_patch_of_a_trace_applies(workspace):
    script = workspace.add("train.py", SCRIPT)
    patch = runpy.run_path(str(script))["found"].patch()
    assert script.read_text() == SCRIPT
    workspace.git("apply", stdin=patch.encode())
    assert script.read_text() == SCRIPT.replace("exp()", "exp().clone()")
