import torch


def pad(sample, count):
    out = torch.zeros(5, 3)
    out = out.slice_scatter(sample["patches"][:count].squeeze(0).expand_as(out[:count]), dim=0, end=count)
    return out
