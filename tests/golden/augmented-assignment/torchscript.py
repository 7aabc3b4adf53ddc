import torch


@torch.jit.script
def gate(x: torch.Tensor, scale: float) -> torch.Tensor:
    h = torch.sigmoid(x)
    h *= scale + 1
    return h


def drive(make):
    return gate(make(3, 4), 0.5)
