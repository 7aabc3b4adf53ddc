import torch


def reset(x):
    a, b = x.exp(), x.tanh()
    total = a + b
    a = torch.fill(a, 2.0)
    b = torch.fill(b, 0)
    return total * a + b
