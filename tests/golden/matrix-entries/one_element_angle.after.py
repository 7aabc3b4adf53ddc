import torch


def turn(angle):
    zero = torch.zeros(())
    one = torch.ones(())
    R = torch.stack([entry.reshape(()) for entry in [
        torch.cos(angle), -torch.sin(angle), zero,
        torch.sin(angle), torch.cos(angle), zero,
        zero, zero, one,
    ]]).view(3, 3).to(zero.dtype)
    return R
