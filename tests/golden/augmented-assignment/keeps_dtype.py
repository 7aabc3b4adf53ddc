import torch


def accumulate(x):
    total = x.exp()
    total += x.double().sin()
    return total


def drive(make):
    return accumulate(make(3, 4))
