import torch


def bounded(x):
    y = torch.exp(x)
    y[torch.isinf(y) | (y > 2)] = 2.0
    return y


def drive(make):
    return bounded(make(3, 4))
