import torch


def replace(x, row):
    h = x.exp()
    before = h.sum()
    h.copy_(row)
    return h * before


def drive(make):
    return replace(make(3, 4), make(4))
