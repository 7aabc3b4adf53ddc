from torch import nn


def head():
    return nn.Sequential(
        nn.Linear(4, 4),
        nn.Tanh(),
        nn.LeakyReLU(0.2, False),  # positional
        nn.Dropout(p=0.5, inplace=False),
    )
