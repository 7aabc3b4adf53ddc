import torch


def orbit(start, steps):
    path_rows = [start.squeeze(0).expand(len(start)).to(torch.empty(0).dtype)]
    for t in range(steps):
        path_rows.append((path_rows[t].sin() * start).to(torch.empty(0).dtype))
    path = torch.stack(path_rows)
    return path
