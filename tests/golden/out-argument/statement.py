import torch


def product(a, b):
    result = torch.empty(3, 3)
    torch.matmul(a, b, out=result)
    return result


def drive(make):
    return product(make(3, 4), make(4, 3))
