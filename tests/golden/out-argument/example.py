import torch


def swish(x):
    result = torch.empty_like(x)
    torch.mul(x, x.sigmoid(), out=result)
    return result


def drive(make):
    return swish(make(3))
