# stays: at each step
import torch


def relax(x, edges):
    h = x.sin()
    for source, target in edges:
        h[target, source] = h.sum()
    return h


def drive(make):
    return relax(make(3, 3), [(0, 1), (2, 1)])
