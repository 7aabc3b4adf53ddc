import torch


def sparsify(x):
    p = x.softmax(-1)
    p = p.masked_fill(p < 0.2, 0)
    return p
