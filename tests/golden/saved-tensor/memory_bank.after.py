import torch
from torch import nn


class Bank(nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("keys", torch.randn(4, 3))

    def forward(self, query):
        logits = query @ self.keys.t().clone()
        with torch.no_grad():
            self.keys[:2] = query
        return logits
