"""`x[i] = v` becomes `x = x.select_scatter(v, 0, i)`, or another exact spelling."""

from __future__ import annotations

from deinplace.records.rules import Rule
from deinplace.transforms.patterns.stores import (
    scattered,
)

RULE = Rule(
    "indexed-store",
    "`x[i] = v` becomes `masked_fill`, `torch.cat`, `x = x.select_scatter(v, 0, i)`, `slice_scatter` or `index_put`.",
    "A store overwrites the whole tensor as far as autograd can tell. The spellings compute the value only where it "
    "is stored, so unlike `torch.where` they cannot give NaN gradients. Each copies the tensor, so in a loop, or "
    "for many stores to one tensor, they are used only to cure an error. An end of an axis takes `torch.cat`. "
    "`select_scatter` and `slice_scatter` have no gradient for complex tensors, so code that handles complex numbers, "
    "or that runs on them in a trial, gets neither.",
    before="""\
import torch.nn.functional as F


def moments(x):
    out = 2 * x
    out[..., 1] = F.softplus(out[..., 1])
    return out
""",
    after="""\
import torch.nn.functional as F


def moments(x):
    out = 2 * x
    out = out.select_scatter(F.softplus(out[..., 1]), -1, 1)
    return out
""",
    propose=scattered,
)
