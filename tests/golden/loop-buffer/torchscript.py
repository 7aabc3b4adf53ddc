import torch


@torch.jit.script
def scan(x: torch.Tensor) -> torch.Tensor:
    out = torch.zeros_like(x)
    h = torch.zeros_like(x[0])
    for t in range(x.size(0)):
        h = torch.tanh(h + x[t])
        out[t] = h
    return out


def drive(make):
    return scan(make(4, 3))
