import torch


def returns(rewards, discount):
    out = torch.zeros_like(rewards)
    running = 0
    for t in reversed(range(len(rewards))):
        running = rewards[t] + discount * running
        out[t] = running
    return out


def drive(make):
    return returns(make(4, 2), 0.9)
