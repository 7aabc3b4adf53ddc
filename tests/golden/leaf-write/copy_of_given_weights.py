from torch import nn


def pretrained(table):
    layer = nn.Linear(4, 3)
    layer.weight.copy_(table)
    return layer


def drive(make):
    return (net := pretrained(make.data(3, 4))), net(make(2, 4))
