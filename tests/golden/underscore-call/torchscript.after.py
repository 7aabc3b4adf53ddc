import torch


@torch.jit.script
def hide(x: torch.Tensor) -> torch.Tensor:
    p = torch.softmax(x, -1)
    p = p.masked_fill(x < 0, 0.0).mul(2)
    return p
