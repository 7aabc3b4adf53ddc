# stays: `h`
from torch import nn


class Residual(nn.Module):
    def __init__(self):
        super().__init__()
        self.branch = nn.Sequential(nn.ReLU(inplace=True), nn.Linear(4, 4))

    def forward(self, x):
        h = x * 2
        return self.branch(h) + h


def drive(make):
    return Residual()(make(3, 4))
