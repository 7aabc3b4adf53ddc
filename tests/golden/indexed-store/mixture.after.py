import torch


def corner(x):
    h = x.exp()
    h = h.clone()
    h[:, 0, 1:] = x[:, 1, 1:].sin()
    return h
