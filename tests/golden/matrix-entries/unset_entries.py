import torch


def skew(v):
    K = torch.zeros(3, 3)
    K[0, 1] = -v[2]
    K[0, 2] = v[1]
    K[1, 0] = v[2]
    K[1, 2] = -v[0]
    K[2, 0] = -v[1]
    K[2, 1] = v[0]
    return K


def drive(make):
    return skew(make(3))
