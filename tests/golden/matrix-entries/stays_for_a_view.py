# stays: `trace`
import torch


def fill(v):
    M = torch.zeros(2, 2)
    trace = M.diagonal()
    M[0, 0] = v[0] * 2
    M[0, 1] = v[1] * 2
    M[1, 1] = v[2] * 2
    return trace


def drive(make):
    return fill(make(3))
