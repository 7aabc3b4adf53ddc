import torch.nn.functional as F


def activate(x):
    h = x.tanh()
    h = F.relu(h, inplace=False)
    return h
