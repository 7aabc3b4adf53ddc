import torch


def pair(a, b):
    both = torch.zeros(2, 4)
    torch.add(a, b, out=both[0])
    return both


def drive(make):
    return pair(make(4), make(4))
