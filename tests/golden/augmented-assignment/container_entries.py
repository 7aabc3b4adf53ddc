import torch


def losses(x):
    parts = {"fit": x.tanh(), "size": x.abs()}
    parts["fit"] *= 2
    levels = [x.exp(), x.relu()]
    for i in range(len(levels)):
        levels[i] += parts["size"]
    return parts, levels


def drive(make):
    return losses(make(3, 4))
