import torch


def scan(x):
    h = torch.zeros(x.size(1), dtype=x.dtype)
    out_rows = []
    total = torch.zeros(x.size(1))
    for t in range(x.size(0)):
        h = torch.tanh(h + x[t])
        out_rows.append(h.to(torch.empty(0).dtype))
        total = (total + h).to(total.dtype)
    out = torch.stack(out_rows)
    return out, total
