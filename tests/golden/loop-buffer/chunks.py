import torch


def in_chunks(x, size):
    out = torch.empty_like(x)
    for start in range(0, len(x), size):
        out[start : start + size] = x[start : start + size].softmax(-1)
    return out


def drive(make):
    return in_chunks(make(5, 3), 2)
