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
    optimizer.zero_grad()
    net(torch.ones(1).requires_grad_(), is_rare).backward()
    optimizer.step()


# checks:
net = Net()
optimizer = torch.optim.SGD(net.parameters(), lr=1, momentum=0.5)
step(net, optimizer, True)
before = net.rare.bias.item()
step(net, optimizer, False)
assert abs(net.rare.bias.item() - (before - 0.5)) < 1e-6
