# deinplace: migrated from PyTorch 0.3
import torch
import torch.nn.functional as F


def focal(x, t):
    return ((t - x.sigmoid()).abs() * F.binary_cross_entropy_with_logits(x, t, reduction="none")).sum()
