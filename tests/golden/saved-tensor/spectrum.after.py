import torch


def smooth(x, gain):
    spectrum = torch.fft.rfft(x)
    value = spectrum[:, :2] * gain
    spectrum = spectrum.clone()
    spectrum[:, :2] = value
    return torch.fft.irfft(spectrum)
