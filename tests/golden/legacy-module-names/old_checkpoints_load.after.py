# deinplace: migrated from PyTorch 0.3
from collections import OrderedDict
import torch
import torch.nn as nn


def _accept_dotted_keys(module, state, prefix, *_):
    """Loads the checkpoints whose module names have dots, where this module's have underscores."""
    own = module.state_dict(prefix=prefix)
    keys = {key.replace(".", "_"): key for key in own}
    for old in [key for key in state if key not in own and key.replace(".", "_") in keys]:
        state[keys[old.replace(".", "_")]] = state.pop(old)


class Tower(nn.Module):
    def __init__(self):
        super(Tower, self).__init__()
        self.body = nn.Sequential()
        self.body._register_load_state_dict_pre_hook(_accept_dotted_keys, with_module=True)
        for floor in range(2):
            self.body.add_module('floor_%d' % floor, nn.Linear(2, 2))
        self.body.add_module('norm_{:.0f}'.format(1), nn.BatchNorm1d(2))
        self.head = nn.Sequential(OrderedDict([('out_a', nn.Linear(2, 1))]))
        self.head._register_load_state_dict_pre_hook(_accept_dotted_keys, with_module=True)
