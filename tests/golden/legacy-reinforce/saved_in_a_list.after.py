# deinplace: migrated from PyTorch 0.3
import torch
import torch.nn.functional as F
from torch import autograd


def _multinomial(probs, num_samples=1, replacement=False):
    """Draws samples that can be given a reward."""
    sample = probs.multinomial(num_samples, replacement)
    sample.log_prob = probs.gather(-1, sample).log()
    return sample


def _sample(distribution):
    """Draws a sample that can be given a reward."""
    sample = distribution.sample()
    sample.log_prob = distribution.log_prob(sample)
    return sample


def _reinforce(sample, reward):
    """Gives a sample the loss that its reward stands for."""
    reward = sample.log_prob.new_zeros(()) + reward
    sample.loss = -(sample.log_prob.flatten() * reward.detach().flatten()).sum()


def _backward(outputs, gradients, **options):
    """Runs backward from some outputs. A sample that was given a reward stands for its loss."""
    outputs = [getattr(output, "loss", output) for output in outputs]
    gradients = [None if given is None else given.reshape_as(output) for output, given in zip(outputs, gradients)]
    torch.autograd.backward(outputs, gradients, **options)


def episode(logits, mean, rewards):
    saved = []
    for _ in rewards:
        saved.append(_multinomial(F.softmax(logits, dim=1), 1))
    saved.append(_sample(torch.distributions.Normal(mean, 1.0)))
    for action, reward in zip(saved, rewards + [0.5]):
        _reinforce(action, reward)
    value_loss = mean.sum()
    _backward([value_loss] + saved, [torch.ones(1)] + [None] * len(saved))
    return saved
