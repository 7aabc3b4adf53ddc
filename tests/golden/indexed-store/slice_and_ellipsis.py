import torch


def boxes(x):
    out = x.clone()
    out[..., :2] = out[..., :2].sigmoid()
    out[..., 2:] *= x[..., :2]
    return out


def drive(make):
    return boxes(make(2, 3, 4))
