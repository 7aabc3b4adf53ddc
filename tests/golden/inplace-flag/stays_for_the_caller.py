# stays: callers of `rectify` see the change
import torch.nn.functional as F


def rectify(x):
    return F.relu(x, inplace=True)


def drive(make):
    return rectify(make(3, 4))
