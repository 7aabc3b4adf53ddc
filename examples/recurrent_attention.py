"""Backward fails here twice: once for the `*=` on a softmax, and once for the buffer that the loop fills."""

import torch
from torch import nn


class Reader(nn.Module):
    def __init__(self, width: int = 6):
        super().__init__()
        self.score = nn.Linear(width, 1)
        self.recur = nn.Linear(width, width)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        weights = self.score(tokens).softmax(dim=0)
        weights *= len(tokens)
        states = torch.zeros_like(tokens)
        states[0] = weights[0] * tokens[0]
        for t in range(1, len(tokens)):
            states[t] = torch.tanh(self.recur(states[t - 1]) + weights[t] * tokens[t])
        return states
