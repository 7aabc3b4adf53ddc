import torch
import torch.nn as nn
from torch.autograd import Variable


class Memory(nn.Module):
    def __init__(self):
        super(Memory, self).__init__()
        self.start = Variable(torch.zeros(2))
        self.register_buffer('start', self.start.data)
        self.start.data.fill_(3)


# checks:
assert Memory().state_dict()["start"].tolist() == [3, 3] and Memory().double().start.dtype == torch.float64
