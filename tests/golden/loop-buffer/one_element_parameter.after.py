import torch


def decay(rate, steps):
    level = torch.ones(steps)
    level_rows = list(level.unbind(0))
    for t in range(steps - 1):
        level_rows[t + 1] = (level_rows[t] * torch.sigmoid(rate)).reshape(()).to(level.dtype)
    level = torch.stack(level_rows)
    return level


def energies(x):
    out_rows = []
    for i in range(len(x)):
        out_rows.append(0.5 * x[i].square().sum())
    out = torch.stack(out_rows).to(torch.empty(0).dtype)
    return out
