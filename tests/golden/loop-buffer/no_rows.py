import torch


def steps(x):
    out = torch.zeros(len(x) - 1, x.size(1))
    for t in range(len(x) - 1):
        out[t] = x[t + 1] * x[t]
    return out


def drive(make):
    return steps(make(4, 3)), steps(make(1, 3))
