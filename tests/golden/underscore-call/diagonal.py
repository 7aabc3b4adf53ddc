import torch


def affinity(x):
    similarity = (x @ x.t()).exp()
    similarity.fill_diagonal_(0)
    return similarity


def drive(make):
    return affinity(make(3, 4))
