# listed: legacy-reinforce: torch.distributions
import torch


def learn(action, reward):
    action.reinforce(reward)
