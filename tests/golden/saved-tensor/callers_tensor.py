import torch


def advance(state, force):
    energy = state.sin()
    state += force
    return energy


def drive(make):
    return advance(make(3), make(3))
