import torch


def silence(x, where):
    y = x.sin() * 2
    y[where] = 0
    return y


def drive(make):
    indices = [1, [0, 2], (0, 1), slice(1, None), torch.tensor([True, False, True]), torch.where(torch.eye(3) > 0)]
    return [silence(make(3, 3), where) for where in indices]
