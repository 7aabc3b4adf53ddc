# deinplace: migrated from PyTorch 0.3
import torch
import torch.nn as nn


class Net(nn.Module):
    def __init__(self):
        super(Net, self).__init__()
        self.rare = nn.Linear(1, 1)

    def forward(self, x, is_rare):
        if is_rare:
            x = self.rare(x)
        return x


def step(net, optimizer, is_rare):
    optimizer.zero_grad(set_to_none=False)
    net(torch.ones(1).requires_grad_(), is_rare).backward()
    optimizer.step()
