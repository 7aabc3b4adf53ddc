import torch


def chain(y, rate):
    dy = torch.zeros_like(y)
    dy_slices = list(dy.unbind(1))
    dy_slices[0] = (-rate * y[:, 0]).squeeze(0).expand_as(dy_slices[0]).to(dy.dtype)
    dy_slices[1] = (rate * y[:, 0] - y[:, 1]).squeeze(0).expand_as(dy_slices[1]).to(dy.dtype)
    dy_slices[2] = y[:, 1] - y[:, 2]
    dy_slices[3] = y[:, 2] * dy_slices[0]
    dy_slices[4] = y[:, 3] - y[:, 4]
    dy_slices[5] = torch.fill(dy_slices[5], 1.0)
    dy_slices[6] = (y[:, 5] * rate).squeeze(0).expand_as(dy_slices[6]).to(dy.dtype)
    dy = torch.stack(dy_slices, dim=1)
    return dy
