import torch


def mix(x, order, low, high):
    y = torch.relu(x)
    y[:, low:high] = y[order, low:high]
    return y


def drive(make):
    return mix(make(3, 4), torch.tensor([2, 0, 1]), 1, 3), mix(make(3, 4), 1, 1, 3)
