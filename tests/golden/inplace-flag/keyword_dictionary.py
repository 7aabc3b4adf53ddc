from torch import nn


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        options = {"inplace": True}
        self.act = nn.ELU(**options)

    def forward(self, x):
        return self.act(x.tanh())


def drive(make):
    return Block()(make(3, 4))
