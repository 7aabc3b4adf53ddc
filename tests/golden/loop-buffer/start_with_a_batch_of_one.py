import torch


def drift(start, velocity):
    path = torch.zeros(len(velocity) + 1, 3)
    path[0] = torch.tanh(start)
    for t in range(len(velocity)):
        path[t + 1] = path[t] * velocity[t]
    return path


def drive(make):
    return [drift(start, make(4, 3)) for start in (make(3), make(1, 3), make(1), make())]
