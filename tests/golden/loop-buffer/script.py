import torch

rate = torch.rand(2, requires_grad=True)
level = torch.zeros(5, 2)
level[0] = rate * 2
for day in range(1, 5):
    level[day] = level[day - 1] * rate


def drive(make):
    return rate, level
