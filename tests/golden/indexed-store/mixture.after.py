import torch


def corner(x):
    h = x.exp()
    h = h.slice_scatter(h[:, :, 1:].select_scatter(x[:, 1, 1:].sin(), 1, 0), dim=2, start=1)
    return h
