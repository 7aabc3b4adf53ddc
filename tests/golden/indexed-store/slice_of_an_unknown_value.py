import torch


def pad(sample, count):
    out = torch.zeros(5, 3)
    out[:count] = sample["patches"][:count]
    return out


def drive(make):
    return pad({"patches": make(4, 3)}, 2)
