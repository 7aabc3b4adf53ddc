import torch


def pin(x):
    h = x.exp()
    h = h.select_scatter(h[0] * 2, 0, 0)
    h = h.select_scatter(torch.full_like(h[:, -1], 1.0), 1, -1)
    return h
