import torch


def double(x, out_rows):
    out = torch.zeros_like(x)
    for i in range(len(x)):
        out[i] = x[i] * out_rows
    return out


def drive(make):
    return double(make(4, 3), 2)
