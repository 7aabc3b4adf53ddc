import torch


def attend(q):
    weights = torch.softmax(q @ q.mT, -1)
    n = weights.size(1)
    weights[:, range(n), range(n)] = 0
    return weights @ q


def halve(x):
    y = x.exp()
    rows, columns = torch.tensor([0, 1]), torch.tensor([-1, 1])
    y[rows, :, columns] *= 0.5
    return y


def hollow(x):
    y = x.exp()
    y[..., range(3), range(3)] = 0
    return y


@torch.jit.script
def drop_columns(x):
    y = x.exp()
    y[:, x.sum(0) > 0] = 0.0
    return y


def drive(make):
    return attend(make(2, 3, 4)), halve(make(2, 3, 4)), hollow(make(2, 3, 3)), drop_columns(make(3, 4))
