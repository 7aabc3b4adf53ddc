import torch


def distances(a, b):
    table_cells = []
    for i in range(len(a)):
        for j in range(len(b)):
            table_cells.append((a[i] - b[j]).norm())
    table = torch.stack(table_cells).unflatten(0, (len(a), len(b))).to(torch.empty(0).dtype)
    return table
