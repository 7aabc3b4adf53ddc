import torch


def silence(x, where):
    y = x.sin() * 2
    selected = torch.zeros_like(y, dtype=torch.bool)
    selected[where] = True
    y = y.masked_fill(selected, 0)
    return y
