import torch


def corners(box):
    # the upper left
    # left
    # top
    # the lower right
    out = torch.stack([
        box[:, 0] - box[:, 2], box[:, 1] - box[:, 3], box[:, 0] + box[:, 2], box[:, 1] + box[:, 3],
    ], dim=-1)
    return out
