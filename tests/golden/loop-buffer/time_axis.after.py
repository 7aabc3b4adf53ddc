import torch


def unroll(x, weight):
    batch, steps, width = x.shape
    states_slices = []
    h = x.new_zeros(batch, width)
    for t in range(steps):
        h = torch.tanh(h @ weight + x[:, t])
        states_slices.append(h.to(torch.empty(0).dtype))  # keep every step
    states = torch.stack(states_slices, dim=1)
    return states
