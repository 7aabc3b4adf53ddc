import torch


def replace(x, row):
    h = x.exp()
    before = h.sum()
    h = h.clone()
    h.copy_(row)
    return h * before
