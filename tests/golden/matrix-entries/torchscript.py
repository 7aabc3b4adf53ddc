import torch


@torch.jit.script
def rotation(angle: torch.Tensor) -> torch.Tensor:
    R = torch.zeros(angle.size(0), 2, 2)
    R[:, 0, 0] = angle.cos()
    R[:, 0, 1] = -angle.sin()
    R[:, 1, 0] = angle.sin()
    R[:, 1, 1] = angle.cos()
    return R


def drive(make):
    return rotation(make(3))
