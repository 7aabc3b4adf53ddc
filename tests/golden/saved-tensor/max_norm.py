import torch
from torch import nn


class Similarity(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(5, 3, max_norm=0.5)

    def forward(self, query, ids):
        everything = query @ self.table.weight.t()
        return everything, self.table(ids)


def drive(make):
    return (net := Similarity()), net(make(2, 3), torch.tensor([0, 3]))
