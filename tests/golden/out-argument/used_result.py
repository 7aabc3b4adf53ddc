import torch


def wave(x):
    scratch = torch.empty_like(x)
    return torch.sin(x, out=scratch) * 2


def drive(make):
    return wave(make(3, 4))
