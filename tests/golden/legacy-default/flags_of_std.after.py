# deinplace: migrated from PyTorch 0.3
import torch
x = torch.Tensor([[0, 2]])
spreads = x.var(1, keepdim=True), torch.var(x, 1, keepdim=False, unbiased=False)
