import torch


def squash(x):
    h = x * 2
    torch.tanh(h, out=h)
    return h


def drive(make):
    return squash(make(3, 4))
