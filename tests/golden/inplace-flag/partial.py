from functools import partial

from torch import nn


class Block(nn.Module):
    def __init__(self, act=partial(nn.ReLU, inplace=True)):
        super().__init__()
        self.linear = nn.Linear(4, 4)
        self.act = act()

    def forward(self, x):
        return self.act(self.linear(x).tanh())


def drive(make):
    return (net := Block()), net(make(3, 4))
