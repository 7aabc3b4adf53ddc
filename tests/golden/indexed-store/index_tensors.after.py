import torch


def penalise(x, labels: torch.Tensor):
    p = x.softmax(-1)
    p = p.index_put((torch.arange(len(p)), labels), p[torch.arange(len(p)), labels] - 1)
    return p
