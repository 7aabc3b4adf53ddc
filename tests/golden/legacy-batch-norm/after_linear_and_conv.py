import torch
import torch.nn as nn
flat = nn.Sequential(nn.Linear(2, 3), nn.BatchNorm2d(3))
flat.add_module('wide', nn.Linear(3, 5))
flat.add_module('norm', nn.BatchNorm2d(5))
deep = nn.Sequential(nn.Conv2d(1, 3, 1), nn.BatchNorm1d(3), nn.BatchNorm2d(3))
image = deep(torch.randn(2, 1, 2, 2))


# checks:
assert flat(torch.randn(4, 2)).mean(0).abs().max() < 1e-5 and image.shape == (2, 3, 2, 2)
