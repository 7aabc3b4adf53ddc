import torch


@torch.jit.script
def rotation(angle: torch.Tensor) -> torch.Tensor:
    R = torch.stack([
        angle.cos(), -angle.sin(),
        angle.sin(), angle.cos(),
    ], dim=-1).unflatten(-1, (2, 2))
    return R
