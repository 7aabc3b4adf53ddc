import torch


def penalise(x, labels):
    p = x.softmax(-1)
    p = p.index_put((torch.arange(len(p)), torch.as_tensor(labels)), p[torch.arange(len(p)), labels] - 1)
    return p
