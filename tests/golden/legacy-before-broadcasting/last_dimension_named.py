import torch
scores = torch.eye(3).view(1, 3, 3)
best = scores.max(2)[1][0, :, 0]
totals = scores.sum(2).squeeze(2)
column = scores.view(3, 3, 1).sum(1).squeeze(1)


# checks:
assert best.tolist() == [0, 1, 2] and totals.shape == (1, 3) and column.shape == (3,)
