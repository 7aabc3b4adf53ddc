import torch


def turn(angle, points):
    angle = angle.sum()
    zero = angle.new_zeros(())
    matrix = torch.stack([entry.reshape(()) for entry in [
        angle.cos(), -angle.sin(),
        zero, angle.cos(),
    ]]).view(2, 2)
    return points @ matrix
