import torch


def quantise(x, dtype):
    levels = (10 * x).to(dtype)
    levels = torch.round(levels)
    return levels
