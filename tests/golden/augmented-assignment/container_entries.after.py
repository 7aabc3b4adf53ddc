import torch


def losses(x):
    parts = {"fit": x.tanh(), "size": x.abs()}
    parts["fit"] = parts["fit"] * 2
    levels = [x.exp(), x.relu()]
    for i in range(len(levels)):
        levels[i] = levels[i] + parts["size"]
    return parts, levels
