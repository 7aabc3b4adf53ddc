import torch


def attend(q):
    weights = torch.softmax(q @ q.mT, -1)
    n = weights.size(1)
    weights = torch.ops.aten.index_put(weights, [None, torch.arange(n), torch.arange(n)], weights.new_full((), 0))
    return weights @ q


def halve(x):
    y = x.exp()
    rows, columns = torch.tensor([0, 1]), torch.tensor([-1, 1])
    y = torch.ops.aten.index_put(y, [rows, None, columns], y[rows, :, columns] * 0.5)
    return y


def hollow(x):
    y = x.exp()
    y = y.movedim((-2, -1), (0, 1)).index_put((torch.arange(3), torch.arange(3)), y.new_full((), 0)).movedim((0, 1), (-2, -1))
    return y


@torch.jit.script
def drop_columns(x):
    y = x.exp()
    y = torch.ops.aten.index_put(y, [None, x.sum(0) > 0], y.new_full((), 0.0))
    return y
