import torch


def jitter(x):
    noise = torch.empty_like(x).normal_()
    first = x * noise
    noise.normal_()
    return first * noise


def drive(make):
    return jitter(make(3, 4))
