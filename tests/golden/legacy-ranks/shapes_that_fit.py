import torch
rows = torch.cat([torch.ones(2, 3), torch.ones(1, 3)])
rows[:, :] = torch.ones(3, 1)
rows[0] = torch.ones(3)
