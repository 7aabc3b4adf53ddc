import torch


@torch.jit.script
def clip(x: torch.Tensor) -> torch.Tensor:
    h = torch.exp(x)
    h = torch.cat([torch.full_like(h[:1], 1.5), h[1:]])
    h = h.index_put((x[:, 0] > 0,), h.new_full((), 2.0))
    return h
