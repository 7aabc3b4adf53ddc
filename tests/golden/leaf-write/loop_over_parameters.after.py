import torch
from torch import nn


def small_network():
    net = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 1))
    for parameter in net.parameters():
        with torch.no_grad():
            parameter *= 0.1
    return net
