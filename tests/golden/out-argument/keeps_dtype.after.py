import torch


def widen(a, b):
    total = torch.empty(4, dtype=torch.float64)
    total = torch.add(a, b).to(total.dtype)
    return total
