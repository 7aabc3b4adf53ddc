import torch


def pin(x):
    h = x.exp()
    h = torch.cat([(h[0] * 2).unsqueeze(0), h[1:]])
    h = torch.cat([h[:, :-1], torch.full_like(h[:, -1:], 1.0)], dim=1)
    return h
