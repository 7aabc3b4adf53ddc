import torch


def turn(angle):
    R = torch.eye(3)
    R[0, 0] = torch.cos(angle)
    R[0, 1] = -torch.sin(angle)
    R[1, 0] = torch.sin(angle)
    R[1, 1] = torch.cos(angle)
    return R


def drive(make):
    return turn(make()), turn(make(1)), turn(make(1, 1))
