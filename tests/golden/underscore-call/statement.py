import torch


def shrink(x):
    h = x.exp()
    h.clamp_(max=2.0)  # keep it small
    h.addcmul_(x, x, value=0.5)
    return h


def drive(make):
    return shrink(make(3, 4))
