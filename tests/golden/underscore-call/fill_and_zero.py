import torch


def reset(x):
    a, b = x.exp(), x.tanh()
    total = a + b
    a.fill_(2.0)
    b.zero_()
    return total * a + b


def drive(make):
    return reset(make(3, 4))
