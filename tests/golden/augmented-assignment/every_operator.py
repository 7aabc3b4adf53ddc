import torch


def mix(x, y):
    h = x.exp()
    h += y
    h -= x - y
    h *= x + y
    h /= 1 + y * y
    h **= 2
    h %= 3
    h -= 0.5 if x.dim() else 2
    return h + x


def drive(make):
    return mix(make(3, 4), make(3, 4))
