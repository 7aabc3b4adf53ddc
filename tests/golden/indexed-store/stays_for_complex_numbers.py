# stays: no exact out-of-place form
import torch


def shift_phase(state, angle):
    out = state.clone()
    out[:, 1] = state[:, 1] * torch.exp(1j * angle)
    return out.abs()


def drive(make):
    return shift_phase(torch.complex(make(3, 2), make(3, 2)), make(3))
