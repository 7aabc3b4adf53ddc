import torch


def corners(box):
    # the upper left
    # the lower right
    out = torch.stack([
        box[:, 0] - box[:, 2],  # left
        box[:, 1] - box[:, 3],  # top
        box[:, 0] + box[:, 2],
        box[:, 1] + box[:, 3],
    ], dim=-1)
    return out
