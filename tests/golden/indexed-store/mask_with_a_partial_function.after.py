import torch


def root_of_positives(x):
    h = x.tanh()
    positive = h > 0
    h = h.index_put((positive,), h[positive].sqrt())
    return h
