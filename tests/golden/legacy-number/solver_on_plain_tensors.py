import torch


def descend(apply, target):
    guess = torch.zeros(target.size())
    rest = target.view(-1) - apply(guess)
    rate = torch.dot(rest, rest)
    guess += rate * rest
    return guess, rate


# checks:
assert descend(abs, torch.ones(2))[1].__class__ is float
