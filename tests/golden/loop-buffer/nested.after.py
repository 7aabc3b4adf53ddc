import torch


def distances(a, b):
    table = torch.zeros(len(a), len(b))
    table_cells = [list(row.unbind(0)) for row in table.unbind(0)]
    for i in range(len(a)):
        for j in range(len(b)):
            table_cells[i][j] = (a[i] - b[j]).norm()
    table = torch.stack([torch.stack(row) for row in table_cells])
    return table
