import torch

w = torch.randn(3, requires_grad=True)
steps = 0
state = w.sigmoid()
for _ in range(3):
    state = state * w
    steps += 1
