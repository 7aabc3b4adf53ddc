import torch


def smooth(x, gain):
    spectrum = torch.fft.rfft(x)
    spectrum[:, :2] = spectrum[:, :2] * gain
    return torch.fft.irfft(spectrum)


def drive(make):
    return smooth(make(2, 6), make(2))
