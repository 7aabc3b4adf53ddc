import torch
from torch import nn


class Scale(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.empty(4))
        with torch.no_grad():
            self.weight.uniform_(-1, 1)

    def forward(self, x):
        return x * self.weight
