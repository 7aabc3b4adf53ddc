import torch


def causal(x):
    hidden = torch.zeros(3, dtype=torch.bool)
    steps = []
    for i in range(3):
        steps.append(x.masked_fill(hidden, 0.0).sum())
        hidden[i] = True
    return torch.stack(steps)


def drive(make):
    return causal(make(3))
