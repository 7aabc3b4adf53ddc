import torch


def orbit(start, steps):
    path = torch.zeros(steps + 1, len(start))
    path[0] = start
    for t in range(steps):
        path[t + 1] = path[t].sin() * start
    return path


def drive(make):
    return orbit(make(4), 3)
