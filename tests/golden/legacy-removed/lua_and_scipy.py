# listed: legacy-removed: state_dict
# listed: legacy-removed: Pillow
import torch
from torch.utils.serialization import load_lua
from scipy.misc import imsave
