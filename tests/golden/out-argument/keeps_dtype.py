import torch


def widen(a, b):
    total = torch.empty(4, dtype=torch.float64)
    torch.add(a, b, out=total)
    return total


def drive(make):
    return widen(make(4), make(4))
