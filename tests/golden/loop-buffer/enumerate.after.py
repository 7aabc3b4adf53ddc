import torch


def norms(batch):
    out_rows = []
    for item in batch:
        out_rows.append(item.norm())
    out = torch.stack(out_rows).to(torch.empty(0).dtype)
    return out
