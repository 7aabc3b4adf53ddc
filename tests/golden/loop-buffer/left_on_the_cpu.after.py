import torch


def collect(x, scale):
    scale = scale.to(x.device)
    out = torch.zeros(len(x), 3)
    out_rows = list(out.unbind(0))
    for t in range(len(x)):
        out_rows[t] = torch.tanh(x[t] * scale).to(out)
    out = torch.stack(out_rows)
    return out
