import torch


def turn(angle):
    c, s = angle.double().cos(), angle.double().sin()
    zero = torch.zeros(len(angle))
    R = torch.stack([
        c.to(zero), (-s).to(zero),
        zero, c.to(zero),
    ], dim=-1).unflatten(-1, (2, 2))
    return R
