import torch


class Judge(object):
    def loss(self, errors, average):
        errors = errors.sum(1)
        return errors.mean() if average else errors


def first(judge, errors, average):
    return judge.loss(errors, average).data[0]


# checks:
errors = torch.tensor([[1.0, 1], [2, 2]])
assert (first(Judge(), errors, True), first(Judge(), errors, False)) == (3, 2)
