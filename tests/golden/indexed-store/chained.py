import torch


def mark(x):
    h = x.exp()
    h[1][2] = x.sum()
    return h


def drive(make):
    return mark(make(3, 4))
