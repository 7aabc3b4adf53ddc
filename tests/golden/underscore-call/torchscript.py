import torch


@torch.jit.script
def hide(x: torch.Tensor) -> torch.Tensor:
    p = torch.softmax(x, -1)
    p.masked_fill_(x < 0, 0.0).mul_(2)
    return p


def drive(make):
    return hide(make(3, 4))
