from torch.nn import functional as fn


def activate(x):
    return fn.relu(x.sigmoid(), inplace=True) + fn.elu(x * 2, 1.0, True)


def drive(make):
    return activate(make(3, 4))
