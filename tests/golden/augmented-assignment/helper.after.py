import torch


def _shift(h, by):
    h = h + by
    return h


def encode(x):
    return _shift(x.tanh(), x)
