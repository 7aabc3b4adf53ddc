import torch


def join(a, b):
    both = torch.cat(
        [a, b],  # rows of a first
        dim=0,
    )
    return both
