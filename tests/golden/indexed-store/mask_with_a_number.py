import torch


def sparsify(x):
    p = x.softmax(-1)
    p[p < 0.2] = 0
    return p


def drive(make):
    return sparsify(make(3, 4))
