from torch import nn


def head():
    return nn.Sequential(
        nn.Linear(4, 4),
        nn.Tanh(),
        nn.LeakyReLU(0.2, True),  # positional
        nn.Dropout(p=0.5, inplace=True),
    )


def drive(make):
    return (net := head()), net(make(3, 4))
