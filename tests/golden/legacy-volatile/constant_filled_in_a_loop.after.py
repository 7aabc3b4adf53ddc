# deinplace: migrated from PyTorch 0.3
import torch
import torch.nn as nn

layer = nn.Linear(2, 2)


def unroll(x):
    outputs = torch.zeros(3, 2)
    for step in range(3):
        outputs[step] = layer(x)
    return outputs


def evaluate(x):
    with torch.no_grad():
        return unroll(x.detach())
