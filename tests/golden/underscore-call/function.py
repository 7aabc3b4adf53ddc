import torch as th
from torch.nn.functional import relu_


def squash(x):
    h = x.tanh()
    th.sigmoid_(h)
    return relu_(h)


def drive(make):
    return squash(make(3, 4))
