"""Edits hold where NumPy's values stand in for numbers and tensors."""

import numpy as np
import pytest
import torch
from support import fixing

LAYER = """\
import numpy as np
import torch
from torch import nn
class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("gain", torch.tensor([np.exp(-0.5 * k) for k in range(4)]))
    def forward(self, x, mask):
        h = x * 2
        {}
        return h
"""


@pytest.mark.parametrize("statement", ["h *= self.gain", "h[mask] = 0", "h[:, mask] = 0", "h[~mask] = 0"])
def test_an_edit_takes_what_the_write_took(statement):
    source = LAYER.format(statement)
    text = fixing.fix({"model.py": source}, verify=True)[0]["model.py"]
    results = []
    for version in (source, text):
        exec(version, names := {})
        results.append(names["Net"]()(torch.ones(4, 4, requires_grad=True), np.arange(4) % 2 == 0))
    assert statement not in text
    torch.testing.assert_close(*results)
