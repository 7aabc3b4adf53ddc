import torch


def steps(x):
    out_rows = []
    for t in range(len(x) - 1):
        out_rows.append(x[t + 1] * x[t])
    out = (
        torch.stack(out_rows).to(torch.empty(0).dtype)
        if out_rows
        else torch.zeros(len(x) - 1, x.size(1))
    )
    return out
