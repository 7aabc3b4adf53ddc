import torch


def attend(x):
    p = x.softmax(-1).clone()
    first = p[0]
    p *= 2
    return p, first
