import torch


def corners(box):
    out = torch.zeros(len(box), 4)
    # the upper left
    out[:, 0] = box[:, 0] - box[:, 2]  # left
    out[:, 1] = box[:, 1] - box[:, 3]  # top
    # the lower right
    out[:, 2] = box[:, 0] + box[:, 2]
    out[:, 3] = box[:, 1] + box[:, 3]
    return out


def drive(make):
    return corners(make(3, 4))
