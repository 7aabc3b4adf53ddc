# deinplace: migrated from PyTorch 0.3
import torch.nn as nn


def _accept_dotted_keys(module, state, prefix, *_):
    """Loads the checkpoints whose module names have dots, where this module's have underscores."""
    own = module.state_dict(prefix=prefix)
    keys = {key.replace(".", "_"): key for key in own}
    for old in [key for key in state if key not in own and key.replace(".", "_") in keys]:
        state[keys[old.replace(".", "_")]] = state.pop(old)


def restore(net, saved):
    net._register_load_state_dict_pre_hook(_accept_dotted_keys, with_module=True)
    net.add_module('fc_1', nn.Linear(1, 1))
    own = net.state_dict()
    return [key for key in saved if key in own]
