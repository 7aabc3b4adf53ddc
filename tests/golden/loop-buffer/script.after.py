import torch

rate = torch.rand(2, requires_grad=True)
level_rows = [rate * 2]
for day in range(1, 5):
    level_rows.append(level_rows[day - 1] * rate)
level = torch.stack(level_rows)
