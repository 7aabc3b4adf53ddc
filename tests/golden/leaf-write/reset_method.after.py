import torch
from torch import nn


class Table(nn.Module):
    def __init__(self):
        super().__init__()
        self.rows = nn.Embedding(5, 3)
        self.reset_parameters()

    def reset_parameters(self):
        with torch.no_grad():
            self.rows.weight[0].zero_()

    def forward(self, ids):
        return self.rows(ids)
