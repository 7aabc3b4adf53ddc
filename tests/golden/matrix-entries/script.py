import torch

angle = torch.rand(4, requires_grad=True)
shear = torch.zeros(4, 2, 2)
shear[:, 0, 0] = angle.cos()
shear[:, 0, 1] = angle.tan()
shear[:, 1, 1] = angle.exp()


def drive(make):
    return angle, shear
