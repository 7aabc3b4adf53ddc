import torch


def advance(state, force):
    energy = state.clone().sin()
    state += force
    return energy
