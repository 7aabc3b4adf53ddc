import torch


def turn(angle):
    zero = torch.zeros(())
    one = torch.ones(())
    T = torch.stack([entry.reshape(()) for entry in [
        angle.cos(), -angle.sin(), zero,
        angle.sin(), angle.cos(), zero,
        zero, zero, one,
    ]]).view(3, 3).to(zero.dtype)
    return T
