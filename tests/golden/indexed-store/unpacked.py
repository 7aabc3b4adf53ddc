import torch


def rotate(x):
    h = x.exp()
    h[0], h[1] = h[1] * 2, h[0] * 3
    return h


def drive(make):
    return rotate(make(3, 4))
