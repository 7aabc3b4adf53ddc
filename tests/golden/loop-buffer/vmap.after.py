import torch


def powers(x):
    out = torch.zeros(3, 2)
    out_rows = list(out.unbind(0))
    for k in range(3):
        out_rows[k] = torch.as_tensor(x ** (k + 1), dtype=out.dtype, device=out.device).squeeze(0).expand_as(out_rows[k])
    out = torch.stack(out_rows)
    return out


def batched(xs):
    return torch.vmap(powers)(xs)
