"""Subclasses and callers are found under whatever name they go by, and in whatever order files are judged."""

import pytest
from support import fixing

BLOCK = """\
import torch
from torch import nn
class Block(nn.Module):
    def embed(self, x):
        return torch.sin(x)
    def damp(self, s):
        s *= 2
    def forward(self, x):
        h = self.embed(x)
        {}
        return h
"""
KEEPS = "    def embed(self, x):\n        self.last = x.sin()\n        return self.last\n"


def is_edited(files):
    return fixing.fix(files, verify=False)[0]["model.py"] != files["model.py"]


@pytest.mark.parametrize(
    "head",
    [
        "Base = Block\nclass Sub(Base):",
        "First = Block if Block else object\nBase = First\nclass Sub(Base):",
        "class Sub(  # type: ignore\n    Block\n):",
    ],
)
def test_a_subclass_that_keeps_the_tensor(head):
    model = BLOCK.format("h += 1")
    assert is_edited({"model.py": model})
    assert not is_edited({"model.py": model, "sub.py": f"from model import Block\n{head}\n{KEEPS}"})


def test_a_field_that_is_named_self():
    user = """\
from torch import nn
import model
class Outer(nn.Module):
    def forward(self, x):
        h = x.sin()
        self.self.damp(h)
        return h
"""
    model = BLOCK.format("self.damp(h)").replace("return h", "return x")
    assert is_edited({"model.py": model})
    assert not is_edited({"model.py": model, "user.py": user})


def test_two_files_with_the_same_users_get_the_same_answer():
    model = BLOCK.format("self.damp(h)").replace("return h", "return x")
    files = {
        "a.py": model,
        "b.py": model,
        "other.py": "class Other:\n    def damp(self, s):\n        return s\n",
        "user.py": "import a, b\nfrom other import Other\ndef go(x):\n    return Other().damp(x)\n",
    }
    edited = fixing.fix(files, verify=False)[0]
    assert edited["a.py"] == edited["b.py"] != model
