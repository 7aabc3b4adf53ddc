import torch


def swish(x):
    result = torch.mul(x, x.sigmoid())
    return result
