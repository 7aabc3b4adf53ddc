from torch import nn


def small_network():
    net = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 1))
    for parameter in net.parameters():
        parameter *= 0.1
    return net


def drive(make):
    return (net := small_network()), net(make(3, 4))
