import torch


def gated(x):
    value, gate = (x * 2).chunk(2, dim=-1)
    gate += 1
    return value * gate


def drive(make):
    return gated(make(3, 4))
