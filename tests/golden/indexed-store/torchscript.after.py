import torch


@torch.jit.script
def clip(x: torch.Tensor) -> torch.Tensor:
    h = torch.exp(x)
    h = h.select_scatter(torch.full_like(h[0], 1.5), 0, 0)
    h = h.index_put((x[:, 0] > 0,), h.new_full((), 2.0))
    return h
