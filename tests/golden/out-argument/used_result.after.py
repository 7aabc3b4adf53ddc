import torch


def wave(x):
    return torch.sin(x) * 2
