import torch


def corners(box):
    # the upper left
    # the lower right
    zero = torch.zeros(len(box))
    out = torch.stack([
        (box[:, 0] - box[:, 2]).to(zero),  # left
        (box[:, 1] - box[:, 3]).to(zero),  # top
        (box[:, 0] + box[:, 2]).to(zero),
        (box[:, 1] + box[:, 3]).to(zero),
    ], dim=-1)
    return out
