import torch
from torch import nn


def build():
    return nn.Linear(3, 3).double()


def unroll(layer, x):
    out = torch.zeros(x.size(0), 3)
    for t in range(x.size(0)):
        out[t] = torch.tanh(layer(x[t]))
    return out


def drive(make):
    return unroll(build(), make(4, 3).double())
