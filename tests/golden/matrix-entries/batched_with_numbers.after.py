import torch


def intrinsics(focal, centre):
    zero = focal.new_zeros(len(focal))
    one = focal.new_ones(len(focal))
    K = torch.stack([
        focal, zero, centre[:, 0].squeeze(0).expand_as(zero),
        zero, focal, centre[:, 1].squeeze(0).expand_as(zero),
        zero, zero, one,
    ], dim=-1).unflatten(-1, (3, 3)).to(zero.dtype)
    return K
