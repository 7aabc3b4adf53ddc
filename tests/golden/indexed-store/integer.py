import torch


def pin(x):
    h = x.exp()
    h[0] = h[0] * 2
    h[:, -1] = 1.0
    return h


def drive(make):
    return pin(make(3, 4))
