import torch


def add_into(a, b, target):
    torch.add(a.sin(), b, out=target)


def drive(make):
    return add_into(make(4), make(4), make.data(4))
