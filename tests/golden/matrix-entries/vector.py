import torch


def lorenz(state):
    x, y, z = state[0], state[1], state[2]
    rates = torch.zeros(3)
    rates[0] = 10 * (y - x)
    rates[1] = x * (28 - z) - y
    rates[2] = x * y - 8 / 3 * z
    return rates


def drive(make):
    return lorenz(make(3))
