# stays: callers of `push` see the change to their `position`
import torch


def push(position, velocity):
    position += velocity.sin()


def drive(make):
    return push(make(3), make(3))
