import torch
import torch.nn.functional as F
from torch import autograd


def episode(logits, mean, rewards):
    saved = []
    for _ in rewards:
        saved.append(F.softmax(logits, dim=1).multinomial())
    saved.append(torch.normal(mean, 1.0))
    for action, reward in zip(saved, rewards + [0.5]):
        action.reinforce(reward)
    value_loss = mean.sum()
    autograd.backward([value_loss] + saved, [torch.ones(1)] + [None] * len(saved))
    return saved


# checks:
logits, mean = torch.zeros(1, 3, requires_grad=True), torch.zeros(2, requires_grad=True)
first, second, noise = episode(logits, mean, [2.0, -1.0])
assert torch.allclose(logits.grad, -2 * (F.one_hot(first[0], 3) - 1 / 3) + (F.one_hot(second[0], 3) - 1 / 3))
assert torch.allclose(mean.grad, 1 - 0.5 * noise)
