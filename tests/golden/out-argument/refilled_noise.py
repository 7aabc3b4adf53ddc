import torch


def walk(x):
    noise = torch.empty(3, 4)
    for _ in range(2):
        torch.randn(3, 4, out=noise)
        x = x * noise
    return x


def drive(make):
    return walk(make(3, 4))
