import torch


def energy(x, y):
    total=x.sigmoid()
    total=total+y  # spacing stays as it was
    total = total * (
        x  # first
        + y
    )
    if y.dim() == 2: total = total - 1; total = total / 2
    return total
