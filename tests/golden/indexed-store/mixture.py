import torch


def corner(x):
    h = x.exp()
    h[:, 0, 1:] = x[:, 1, 1:].sin()
    return h


def drive(make):
    return corner(make(2, 3, 4))
