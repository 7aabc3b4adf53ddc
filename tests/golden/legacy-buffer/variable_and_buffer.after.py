# deinplace: migrated from PyTorch 0.3
import torch
import torch.nn as nn


class Memory(nn.Module):
    def __init__(self):
        super(Memory, self).__init__()
        self.start = torch.zeros(2)
        self.register_buffer('start', vars(self).pop('start'))
        self.start.data.fill_(3)
