import torch


def replace(x, row):
    h = x.exp()
    before = h.sum()
    h = h.slice_scatter(row.expand_as(h))
    return h * before
