import torch


def orbit(rate, steps):
    x, y = torch.ones(steps), torch.zeros(steps)
    x_rows = list(x.unbind(0))
    y_rows = list(y.unbind(0))
    for t in range(steps - 1):
        x_rows[t + 1], y_rows[t + 1] = (x_rows[t] - rate * y_rows[t]).to(x.dtype), (y_rows[t] + rate * x_rows[t]).to(y.dtype)
    x = torch.stack([entry.reshape(()) for entry in x_rows])
    y = torch.stack([entry.reshape(()) for entry in y_rows])
    return x, y
