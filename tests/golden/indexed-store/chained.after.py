import torch


def mark(x):
    h = x.exp()
    h = h.clone()
    h[1][2] = x.sum()
    return h
