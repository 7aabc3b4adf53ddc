# deinplace: migrated from PyTorch 0.3
import torch
import torch.nn as nn
flat = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm1d(3))
flat.add_module('wide', nn.Linear(3, 5))
flat.add_module('norm', nn.BatchNorm1d(5))
deep = nn.Sequential(nn.Conv2d(1, 3, 1), nn.BatchNorm2d(3), nn.BatchNorm2d(3))
image = deep(torch.randn(2, 1, 2, 2))
