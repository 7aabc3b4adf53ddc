import torch


def norms(batch):
    out = torch.zeros(len(batch))
    for i, item in enumerate(batch):
        out[i] = item.norm()
    return out


def drive(make):
    return norms(make(3, 4))
