# deinplace: migrated from PyTorch 0.3
import torch
a, b = torch.ones(3), torch.zeros(3, 2)
beside = torch.cat((a.unsqueeze(-1), b), 1)
def stacked(wide):
    steps = [torch.ones(2, 3)]
    if wide:
        steps.append(torch.zeros(2, 3, 1))
    return torch.cat([piece.reshape(piece.shape + (1,) * (max(1, *map(torch.Tensor.dim, steps)) - piece.dim())) if piece.numel() else piece for piece in steps])
overlap = torch.dot((b + 1).reshape(-1), (b + 2).reshape(-1)).item()
table, cube = torch.zeros(3, 2), torch.zeros(3, 3, 1)
table[:, 0] = torch.ones(3, 4).sum(1, keepdim=True).reshape(-1)
for place in range(1, 2):
    table[:, place:place + 1] = a.unsqueeze(1)
cube[:, :, 0] = torch.Tensor([1, 2, 3])
