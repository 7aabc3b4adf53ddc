# stays: `first`
import torch


def twice(x):
    h = x.sin()
    first = h[0]
    h += 1
    return h, first


def drive(make):
    return twice(make(3, 4))
