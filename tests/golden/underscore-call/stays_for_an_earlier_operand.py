# stays: uses the tensor again after the write
import torch


def gated(x):
    h = x + 1
    return h + h.mul_(2)


def drive(make):
    return gated(make(3, 4))
