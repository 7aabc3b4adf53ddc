# listed: legacy-module-names: map them before this
import torch.nn as nn


def restore(net, saved):
    net.add_module('fc.1', nn.Linear(1, 1))
    own = net.state_dict()
    return [key for key in saved if key in own]


# checks:
assert restore(nn.Module(), ["fc_1.bias"]) == ["fc_1.bias"]
