import torch


def symmetric(v):
    S = torch.zeros(2, 2)
    S = S.select_scatter(S[:, 0].select_scatter(v[0].exp().reshape(()), 0, 0), 1, 0)
    S = S.select_scatter(S[:, 1].select_scatter(torch.as_tensor(v[1] * v[2], dtype=S.dtype, device=S.device).squeeze(0).expand_as(S[0, 1]), 0, 0), 1, 1)
    S = S.select_scatter(S[:, 0].select_scatter(S[0, 1], 0, 1), 1, 0)
    S = S.select_scatter(S[:, 1].select_scatter((S[0, 0] * v[2]).reshape(()), 0, 1), 1, 1)
    return S
