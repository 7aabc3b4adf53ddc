import torch


def decay(rate, steps):
    level = torch.ones(steps)
    for t in range(steps - 1):
        level[t + 1] = level[t] * torch.sigmoid(rate)
    return level


def energies(x):
    out = torch.zeros(len(x))
    for i in range(len(x)):
        out[i] = 0.5 * x[i].square().sum()
    return out


def drive(make):
    return decay(make(), 4), decay(make(1), 4), energies(make(3, 2))
