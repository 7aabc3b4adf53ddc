import torch as th
from torch.nn.functional import relu_


def squash(x):
    h = x.tanh()
    h = th.sigmoid(h)
    return th.nn.functional.relu(h)
