import torch


def gated(x):
    value, gate = (x * 2).chunk(2, dim=-1)
    gate = gate + 1
    return value * gate
