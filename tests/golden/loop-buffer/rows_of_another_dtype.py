import torch


def scan(x):
    h = torch.zeros(x.size(1), dtype=x.dtype)
    out = torch.zeros(x.size(0), x.size(1))
    total = torch.zeros(x.size(1))
    for t in range(x.size(0)):
        h = torch.tanh(h + x[t])
        out[t] = h
        total += h
    return out, total


def drive(make):
    return scan(make(4, 3).double()), scan(make(4, 3).bfloat16())
