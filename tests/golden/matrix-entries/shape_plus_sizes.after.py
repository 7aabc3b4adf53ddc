import torch
def skew(w):
    zero = w.new_zeros(w.shape[:-1])
    K = torch.stack([
        zero, -w[..., 2], w[..., 1],
        w[..., 2], zero, -w[..., 0],
        -w[..., 1], w[..., 0], zero,
    ], dim=-1).unflatten(-1, (3, 3)).to(zero.dtype)
    return K
