# deinplace: migrated from PyTorch 0.3
import torch


def descend(apply, target):
    guess = torch.zeros(target.size())
    rest = target.view(-1) - apply(guess)
    rate = torch.dot(rest.reshape(-1), rest.reshape(-1)).item()
    guess += rate * rest
    return guess, rate
