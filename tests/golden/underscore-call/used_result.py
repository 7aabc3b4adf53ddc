import torch


def spread(log_variance, noise):
    return log_variance.mul(0.5).exp_().mul_(noise).add_(1)


def drive(make):
    return spread(make(3, 4), make(3, 4))
