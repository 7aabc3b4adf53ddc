import torch


def rotate(x):
    h = x.exp()
    new_h, other_h = h[1] * 2, h[0] * 3
    h = h.select_scatter(new_h, 0, 0)
    h = h.select_scatter(other_h, 0, 1)
    return h
