from torch import nn


def activation(kind, inplace=True):
    return {"relu": nn.ReLU, "silu": nn.SiLU}[kind](inplace=inplace)


class Block(nn.Module):
    def __init__(self, kind="relu"):
        super().__init__()
        self.act = activation(kind)

    def forward(self, x):
        return self.act(x.tanh())


def drive(make):
    return Block()(make(3, 4)), Block("silu")(make(3, 4))
