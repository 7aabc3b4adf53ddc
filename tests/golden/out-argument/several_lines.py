import torch


def join(a, b):
    both = torch.empty(6, 4)
    torch.cat(
        [a, b],  # rows of a first
        dim=0,
        out=both,
    )
    return both


def drive(make):
    return join(make(3, 4), make(3, 4))
