import torch


def drop_rows(x):
    p = x.softmax(-1)
    p = p.index_put((x.sum(1) < 0,), p.new_full((), 0))
    return p
