import torch


@torch.jit.script
def gate(x: torch.Tensor, scale: float) -> torch.Tensor:
    h = torch.sigmoid(x)
    h = h * (scale + 1)
    return h
