# stays: callers of `advance` see the change to their `state`
import torch


def advance(state, force):
    total = state.sum(dim=0).sigmoid()
    state += force
    return total


def drive(make):
    return advance(make(3), make(3))
