import torch


def causal(x):
    hidden = torch.zeros(3, dtype=torch.bool)
    steps = []
    for i in range(3):
        steps.append(x.masked_fill(hidden, 0.0).sum())
        hidden = hidden.select_scatter(torch.full_like(hidden[i], True), 0, i)
    return torch.stack(steps)
