import torch


def shrink(x):
    h = x.exp()
    h = h.clamp(max=2.0)  # keep it small
    h = h.addcmul(x, x, value=0.5)
    return h
