# deinplace: migrated from PyTorch 0.3
import torch
scores = torch.eye(3).view(1, 3, 3)
best = scores.max(2, keepdim=True)[1][0, :, 0]
totals = scores.sum(2, keepdim=True).squeeze(2)
column = scores.view(3, 3, 1).sum(1).squeeze(1)
