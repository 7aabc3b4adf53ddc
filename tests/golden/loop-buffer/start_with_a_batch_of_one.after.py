import torch


def drift(start, velocity):
    path_rows = [torch.tanh(start).squeeze(0).expand(3).to(torch.empty(0).dtype)]
    for t in range(len(velocity)):
        path_rows.append((path_rows[t] * velocity[t]).to(torch.empty(0).dtype))
    path = torch.stack(path_rows)
    return path
