# stays: `h`
import torch


def scale_flat(x):
    h = x + 1
    flat = h.view(-1)
    flat.mul_(2)
    return h


def drive(make):
    return scale_flat(make(3, 4))
