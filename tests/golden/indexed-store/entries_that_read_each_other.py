import torch


def symmetric(v):
    S = torch.zeros(2, 2)
    S[0, 0] = v[0].exp()
    S[0, 1] = v[1] * v[2]
    S[1, 0] = S[0, 1]
    S[1, 1] = S[0, 0] * v[2]
    return S


def drive(make):
    return symmetric(make(3))
