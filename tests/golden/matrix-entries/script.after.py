import torch

angle = torch.rand(4, requires_grad=True)
zero = torch.zeros(4)
shear = torch.stack([
    angle.cos(), angle.tan(),
    zero, angle.exp(),
], dim=-1).unflatten(-1, (2, 2))
