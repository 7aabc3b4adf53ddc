import torch


def energy(x, y):
    total=x.sigmoid()
    total+=y  # spacing stays as it was
    total *= (
        x  # first
        + y
    )
    if y.dim() == 2: total -= 1; total /= 2
    return total


def drive(make):
    return energy(make(3, 4), make(3, 4))
