import torch


def series(x):
    terms = torch.zeros(3)
    term = x.sum()
    terms[0] = term
    term = term.sin()
    terms[1] = term
    term = term * 2
    terms[2] = term
    return terms


def drive(make):
    return series(make(4))
