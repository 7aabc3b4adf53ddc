# stays: `last`
import torch


def fill(x):
    out = torch.zeros_like(x)
    last = out[-1]
    for i in range(len(x)):
        out[i] = x[i] * 2
    return last


def drive(make):
    return fill(make(4, 3))
