# stays: entries that it has just written
import torch


def smear(x):
    h = x.sin()
    h[:, 1:] = h[:, :-1]
    return h


def drive(make):
    return smear(make(3, 4))
