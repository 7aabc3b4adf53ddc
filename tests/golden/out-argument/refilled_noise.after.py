import torch


def walk(x):
    noise = torch.empty(3, 4)
    for _ in range(2):
        noise = torch.randn(3, 4, dtype=noise.dtype, device=noise.device)
        x = x * noise
    return x
