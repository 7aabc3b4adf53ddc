import torch


def penalise(x, labels: torch.Tensor):
    p = x.softmax(-1)
    p[torch.arange(len(p)), labels] -= 1
    return p


def drive(make):
    return penalise(make(3, 4), torch.tensor([1, -1, 1]))
