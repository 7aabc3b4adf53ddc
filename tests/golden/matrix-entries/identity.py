import torch


def turn(angle):
    T = torch.eye(3)
    T[0, 0] = angle.cos()
    T[0, 1] = -angle.sin()
    T[1, 0] = angle.sin()
    T[1, 1] = angle.cos()
    return T


def drive(make):
    return turn(make())
