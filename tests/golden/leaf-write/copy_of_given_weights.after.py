import torch
from torch import nn


def pretrained(table):
    layer = nn.Linear(4, 3)
    with torch.no_grad():
        layer.weight.copy_(table)
    return layer
