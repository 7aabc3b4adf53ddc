import torch


def join(a, b):
    both = torch.empty(6, 4)
    both = torch.cat(
        [a, b],  # rows of a first
        dim=0,
    ).to(both.dtype)
    return both
