import torch


def squash(x):
    h = x * 2
    h = torch.tanh(h)
    return h
