import torch


def add_into(a, b, target):
    target.copy_(torch.add(a.sin(), b))
