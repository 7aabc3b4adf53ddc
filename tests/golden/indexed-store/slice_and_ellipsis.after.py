import torch


def boxes(x):
    out = x.clone()
    out = torch.cat([out[..., :2].sigmoid(), out[..., 2:]], dim=-1)
    out = torch.cat([out[..., :2], out[..., 2:] * x[..., :2]], dim=-1)
    return out
