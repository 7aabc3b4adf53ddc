import torch


@torch.jit.script
def clip(x: torch.Tensor) -> torch.Tensor:
    h = torch.exp(x)
    h[0] = 1.5
    h[x[:, 0] > 0] = 2.0
    return h


def drive(make):
    return clip(make(3, 4))
