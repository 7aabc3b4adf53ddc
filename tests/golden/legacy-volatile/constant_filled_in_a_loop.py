import torch
import torch.nn as nn
from torch.autograd import Variable

layer = nn.Linear(2, 2)


def unroll(x):
    outputs = Variable(torch.zeros(3, 2))
    for step in range(3):
        outputs[step] = layer(x)
    return outputs


def evaluate(x):
    return unroll(Variable(x, volatile=True))


# checks:
assert not evaluate(torch.ones(2)).requires_grad and unroll(torch.ones(2)).requires_grad
