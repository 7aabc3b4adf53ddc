import torch


def intrinsics(focal, centre):
    K = focal.new_zeros(len(focal), 3, 3)
    K[:, 0, 0] = focal
    K[:, 1, 1] = focal
    K[:, 0, 2] = centre[:, 0]
    K[:, 1, 2] = centre[:, 1]
    K[:, 2, 2] = 1
    return K


def drive(make):
    return intrinsics(make(4), make(4, 2))
