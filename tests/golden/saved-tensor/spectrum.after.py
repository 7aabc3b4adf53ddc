import torch


def smooth(x, gain):
    spectrum = torch.fft.rfft(x)
    spectrum = torch.cat([(spectrum[:, :2] * gain).to(spectrum.dtype).squeeze(0).expand_as(spectrum[:, :2]), spectrum[:, 2:]], dim=1)
    return torch.fft.irfft(spectrum)
