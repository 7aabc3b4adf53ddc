import torch


def product(a, b):
    result = torch.matmul(a, b)
    return result
