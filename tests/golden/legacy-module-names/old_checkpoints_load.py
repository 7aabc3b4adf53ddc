from collections import OrderedDict
import torch
import torch.nn as nn


class Tower(nn.Module):
    def __init__(self):
        super(Tower, self).__init__()
        self.body = nn.Sequential()
        for floor in range(2):
            self.body.add_module('floor.%d' % floor, nn.Linear(2, 2))
        self.body.add_module('norm.{:.0f}'.format(1), nn.BatchNorm1d(2))
        self.head = nn.Sequential(OrderedDict([('out.a', nn.Linear(2, 1))]))


# checks:
saved = Tower().state_dict()
old = {key.replace("floor_", "floor.").replace("norm_", "norm.").replace("out_", "out."): saved[key] for key in saved}
for checkpoint in (old, saved):
    net = Tower()
    net.load_state_dict(checkpoint)
    assert all(torch.equal(value, saved[key]) for key, value in net.state_dict().items())
assert "body.floor.0.weight" in old and "body.floor_0.weight" in saved
