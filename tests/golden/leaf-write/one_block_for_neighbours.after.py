import torch as th


class Gate(th.nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = th.nn.Linear(4, 4)
        with th.no_grad():
            self.linear.weight.mul_(0.1)
            # open at first
            self.linear.bias[:2] = 1.0  # the forget gate

    def forward(self, x):
        return self.linear(x)
