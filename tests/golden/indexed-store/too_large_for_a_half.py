import torch


def hide(x):
    y = torch.sin(x) * 2
    y[y > 1] = -1e9
    return y


def drive(make):
    try:
        half = hide(torch.ones(2).half())
    except RuntimeError:  # torch 2.4 refuses the store too
        half = None
    return hide(make(6)), half
