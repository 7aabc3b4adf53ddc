import torch


def powers(x):
    out = torch.zeros(3, 2)
    for k in range(3):
        out[k] = x ** (k + 1)
    return out


def batched(xs):
    return torch.vmap(powers)(xs)


def drive(make):
    return torch.stack([powers(x) for x in make(4, 2)])
