import torch


def unroll(x, weight):
    batch, steps, width = x.shape
    states = torch.zeros(batch, steps, width)
    h = x.new_zeros(batch, width)
    for t in range(steps):
        h = torch.tanh(h @ weight + x[:, t])
        states[:, t] = h  # keep every step
    return states


def drive(make):
    return unroll(make(2, 3, 4), make(4, 4))
