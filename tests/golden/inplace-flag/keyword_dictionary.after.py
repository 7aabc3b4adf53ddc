from torch import nn


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        options = {"inplace": False}
        self.act = nn.ELU(**options)

    def forward(self, x):
        return self.act(x.tanh())
