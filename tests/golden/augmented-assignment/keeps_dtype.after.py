import torch


def accumulate(x):
    total = x.exp()
    total = (total + x.double().sin()).to(total.dtype)
    return total
