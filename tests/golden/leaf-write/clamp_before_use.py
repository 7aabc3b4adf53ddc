import torch
from torch import nn


class Bounded(nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = nn.Parameter(torch.tensor([0.5, 3.0]))

    def forward(self, x):
        self.scale.clamp_(0, 1)
        return x * self.scale


def drive(make):
    return (net := Bounded()), net(make(3, 2))
