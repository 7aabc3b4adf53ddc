import torch


def root_of_positives(x):
    h = x.tanh()
    positive = h > 0
    h[positive] = h[positive].sqrt()
    return h


def drive(make):
    return root_of_positives(make(3, 4))
