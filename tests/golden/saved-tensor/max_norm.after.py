import torch
from torch import nn


class Similarity(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(5, 3, max_norm=0.5)

    def forward(self, query, ids):
        everything = query @ self.table.weight.t().clone()
        return everything, self.table(ids)
