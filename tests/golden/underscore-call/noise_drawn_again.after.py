import torch


def jitter(x):
    noise = torch.empty_like(x).normal_()
    first = x * noise
    noise = torch.randn_like(noise)
    return first * noise
