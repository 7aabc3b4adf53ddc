import torch


def skew(v):
    zero = torch.zeros(())
    K = torch.stack([(zero + entry).reshape(()) for entry in [
        zero, -v[2], v[1],
        v[2], zero, -v[0],
        -v[1], v[0], zero,
    ]]).view(3, 3).to(zero.dtype)
    return K
