import torch


def orbit(rate, steps):
    x, y = torch.ones(steps), torch.zeros(steps)
    for t in range(steps - 1):
        x[t + 1], y[t + 1] = x[t] - rate * y[t], y[t] + rate * x[t]
    return x, y


def drive(make):
    return orbit(make(), 4), orbit(make(1), 4), orbit(make(1, 1), 4)
