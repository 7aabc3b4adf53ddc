import torch


def collect(x, scale):
    scale = scale.to(x.device)
    out = torch.zeros(len(x), 3)
    for t in range(len(x)):
        out[t] = torch.tanh(x[t] * scale)
    return out


def drive(make):
    return collect(make(4, 3), make(3)), collect(make(4, 3).double(), make(3))
