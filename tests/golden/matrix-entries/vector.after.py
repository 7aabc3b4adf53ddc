import torch


def lorenz(state):
    x, y, z = state[0], state[1], state[2]
    zero = torch.zeros(())
    rates = torch.stack([(zero + entry).reshape(()) for entry in [
        10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z,
    ]]).to(zero.dtype)
    return rates
