# stays: take the piece by slicing or `narrow`
import torch


def shift_half(x):
    h = x * 2
    left, right = h.split(2, dim=-1)
    left += 1
    return h


def drive(make):
    return shift_half(make(3, 4))
