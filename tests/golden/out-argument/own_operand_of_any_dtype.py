import torch


def quantise(x, dtype):
    levels = (10 * x).to(dtype)
    torch.round(levels, out=levels)
    return levels


def drive(make):
    return quantise(make(3), torch.float64), quantise(make(3), torch.bfloat16)
