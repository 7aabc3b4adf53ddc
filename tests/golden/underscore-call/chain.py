import torch


def normalise(x):
    h = x.sigmoid()
    h.sub_(0.5).mul_(x).tanh_()
    return h


def drive(make):
    return normalise(make(3, 4))
