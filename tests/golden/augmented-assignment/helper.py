import torch


def _shift(h, by):
    h += by
    return h


def encode(x):
    return _shift(x.tanh(), x)


def drive(make):
    return encode(make(3, 4))
