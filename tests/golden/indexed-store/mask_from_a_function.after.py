import torch


def bounded(x):
    y = torch.exp(x)
    y = y.masked_fill(torch.isinf(y) | (y > 2), 2.0)
    return y
