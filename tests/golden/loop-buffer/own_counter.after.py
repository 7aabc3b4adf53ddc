import torch


def products(x):
    n = x.size(0)
    out = torch.zeros(n * (n - 1) // 2, x.size(1))
    k = 0
    out_rows = list(out.unbind(0))
    for i in range(n):
        for j in range(i + 1, n):
            out_rows[k] = (x[i] * x[j] * (1 + out_rows[k - 1])).squeeze(0).expand_as(out_rows[k]).to(out.dtype)
            x = x * out_rows[k]
            k += 1
    out = torch.stack(out_rows) if out_rows else out
    return out
