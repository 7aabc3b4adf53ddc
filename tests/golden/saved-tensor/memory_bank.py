import torch
from torch import nn


class Bank(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("keys", torch.randn(4, 3))

    def forward(self, query):
        logits = query @ self.keys.t()
        with torch.no_grad():
            self.keys[:2] = query
        return logits


def drive(make):
    return (net := Bank()), net(make(2, 3)), net(make(2, 3))
