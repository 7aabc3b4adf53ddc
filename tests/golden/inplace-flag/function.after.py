from torch.nn import functional as fn


def activate(x):
    return fn.relu(x.sigmoid(), inplace=False) + fn.elu(x * 2, 1.0, False)
