# listed: legacy-buffer: another name
import torch


def set_up(net):
    net.mean = torch.zeros(2)
    net.register_buffer('mean', torch.ones(2))
