import torch
import torch.nn.functional as F


def focal(x, t):
    return F.binary_cross_entropy_with_logits(x, t, weight=(t - x.sigmoid()).abs(), size_average=0)


# checks:
x, t = torch.randn(3, requires_grad=True), torch.ones(3)
by_hand = ((1 - x.sigmoid()) * -x.sigmoid().log()).sum()
assert torch.allclose(*torch.autograd.grad(focal(x, t), x), *torch.autograd.grad(by_hand, x))
