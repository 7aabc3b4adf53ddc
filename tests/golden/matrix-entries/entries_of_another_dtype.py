import torch


def turn(angle):
    c, s = angle.double().cos(), angle.double().sin()
    R = torch.zeros(len(angle), 2, 2)
    R[:, 0, 0] = c
    R[:, 0, 1] = -s
    R[:, 1, 1] = c
    return R


def drive(make):
    return turn(make(3))
