import torch


def attend(x):
    p = x.softmax(-1)
    first = p[0]
    p *= 2
    return p, first


def drive(make):
    return attend(make(3, 4))
