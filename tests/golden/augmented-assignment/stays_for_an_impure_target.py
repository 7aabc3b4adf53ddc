# stays: evaluated twice
import torch


def bump(x, queue):
    rows = [x.sin(), x.cos()]
    rows[queue.pop()] += x
    return rows


def drive(make):
    return bump(make(3), [0, 1])
