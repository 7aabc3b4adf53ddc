import torch


def mix(x, y):
    h = x.exp()
    h = h + y
    h = h - (x - y)
    h = h * (x + y)
    h = h / (1 + y * y)
    h = h ** 2
    h = h % 3
    h = h - (0.5 if x.dim() else 2)
    return h + x
