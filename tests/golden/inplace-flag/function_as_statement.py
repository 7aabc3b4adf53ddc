import torch.nn.functional as F


def activate(x):
    h = x.tanh()
    F.relu(h, inplace=True)
    return h


def drive(make):
    return activate(make(3, 4))
