import torch


def boxes(x):
    out = x.clone()
    out = out.slice_scatter(out[..., :2].sigmoid(), dim=-1, end=2)
    out = out.slice_scatter(out[..., 2:] * x[..., :2], dim=-1, start=2)
    return out
