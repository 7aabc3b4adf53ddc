"""Backward fails here twice: once for the `*=` on a softmax, and once for the buffer that the loop fills."""

import torch
from torch import nn


class Reader(nn.Module):
    def __init__(self, width: int = 6):
        super().__init__()
        self.score = nn.Linear(width, 1)
        self.step = nn.Linear(2 * width, width)

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        weights = self.score(tokens).softmax(dim=0)
        weights *= len(tokens)
        attended = weights * tokens
        states = torch.zeros_like(tokens)
        states[0] = attended[0]
        for t in range(1, len(tokens)):
            states[t] = states[t - 1] * self.step(torch.cat([attended[t], states[t - 1]], dim=-1)).sigmoid()
        return states
