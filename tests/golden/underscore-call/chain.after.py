import torch


def normalise(x):
    h = x.sigmoid()
    h = h.sub(0.5).mul(x).tanh()
    return h
