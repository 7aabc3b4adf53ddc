# listed: legacy-module-names: where it is looked up
import torch.nn as nn


def first(net):
    net.add_module('conv.1', nn.ReLU())
    return getattr(net, 'conv.1')
