import torch


def chain(y, rate):
    dy = torch.zeros_like(y)
    dy[:, 0] = -rate * y[:, 0]
    dy[:, 1] = rate * y[:, 0] - y[:, 1]
    dy[:, 2] = y[:, 1] - y[:, 2]
    dy[:, 3] = y[:, 2] * dy[:, 0]
    dy[:, 4] = y[:, 3] - y[:, 4]
    dy[:, 5] = 1.0
    dy[:, 6] = y[:, 5] * rate
    return dy


def drive(make):
    return chain(make(3, 7), make(3)), chain(make(3, 9), make(3))
