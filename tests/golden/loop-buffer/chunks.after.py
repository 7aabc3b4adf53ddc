import torch


def in_chunks(x, size):
    out_chunks = []
    for start in range(0, len(x), size):
        out_chunks.append(x[start : start + size].softmax(-1))
    out = torch.cat(out_chunks)
    return out
