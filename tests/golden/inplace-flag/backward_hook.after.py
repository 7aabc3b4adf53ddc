from torch import nn


class Probed(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(4, 4)
        self.act = nn.ReLU(inplace=False)
        self.linear.register_full_backward_hook(lambda module, before, after: None)

    def forward(self, x):
        return self.act(self.linear(x))
