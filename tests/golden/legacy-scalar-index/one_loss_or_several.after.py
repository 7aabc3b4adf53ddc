# deinplace: migrated from PyTorch 0.3
import torch


class Judge(object):
    def loss(self, errors, average):
        errors = errors.sum(1)
        return errors.mean() if average else errors


def first(judge, errors, average):
    return torch.atleast_1d(judge.loss(errors, average))[0].item()
