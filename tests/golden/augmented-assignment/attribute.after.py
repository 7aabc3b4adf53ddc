from torch import nn


class Cell(nn.Module):
    def forward(self, x):
        self.gate = x.sigmoid()
        self.gate = self.gate * x
        return self.gate.sum(-1)
