"""Trains a small attention classifier. As it stands, backward raises an in-place error."""

import torch
from torch import nn


class Classifier(nn.Module):
    def __init__(self, width=16, classes=3):
        super().__init__()
        self.score = nn.Linear(width, 1)
        self.head = nn.Sequential(
            nn.Linear(width, width),
            nn.Tanh(),
            nn.Dropout(0.1, inplace=True),
            nn.Linear(width, classes),
        )

    def forward(self, tokens, mask):
        weights = self.score(tokens).softmax(dim=1)
        weights *= mask
        return self.head((weights * tokens).sum(dim=1))


def train(steps=20):
    model = Classifier()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(steps):
        tokens, mask = torch.randn(8, 5, 16), torch.rand(8, 5, 1) > 0.2
        loss = nn.functional.cross_entropy(model(tokens, mask), torch.randint(3, (8,)))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


if __name__ == "__main__":
    train()
