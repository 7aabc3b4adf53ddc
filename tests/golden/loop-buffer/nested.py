import torch


def distances(a, b):
    table = torch.zeros(len(a), len(b))
    for i in range(len(a)):
        for j in range(len(b)):
            table[i, j] = (a[i] - b[j]).norm()
    return table


def drive(make):
    return distances(make(2, 4), make(3, 4))
