import torch


def drop_rows(x):
    p = x.softmax(-1)
    p[x.sum(1) < 0] = 0
    return p


def drive(make):
    return drop_rows(make(4, 4))
