import torch
from torch import nn


def build():
    return nn.Linear(3, 3).double()


def unroll(layer, x):
    out_rows = []
    for t in range(x.size(0)):
        out_rows.append(torch.tanh(layer(x[t])).squeeze(0).expand(3))
    out = torch.stack(out_rows).to(torch.empty(0).dtype)
    return out
