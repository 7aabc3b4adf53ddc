import torch


def rotate(x):
    h = x.exp()
    new_h, other_h = h[1] * 2, h[0] * 3
    h = torch.cat([new_h.expand_as(h[0]).unsqueeze(0), h[1:]])
    h = torch.cat([h[:1], other_h.expand_as(h[1]).unsqueeze(0), h[2:]])
    return h
