import torch


def spread(log_variance, noise):
    return log_variance.mul(0.5).exp().mul(noise).add(1)
