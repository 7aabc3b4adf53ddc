"""The models that the benchmarks train."""

import torch
from torch import Tensor, nn


class SmallRNN(nn.Module):
    """Hundreds of tiny operations a step: the worst case for any cost per operation."""

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(width, width) / width**0.5)

    def forward(self, inputs: Tensor) -> Tensor:
        hidden, states = torch.zeros_like(inputs[0]), []
        for row in inputs:
            hidden = torch.tanh(hidden @ self.weight + row)
            states.append(hidden)
        return torch.stack(states)


class BufferedRNN(SmallRNN):
    """Fills a buffer in its loop, which makes the backward pass quadratic in the number of steps."""

    def forward(self, inputs: Tensor) -> Tensor:
        hidden = torch.zeros_like(inputs[0])
        states = torch.zeros_like(inputs)
        for t in range(len(inputs)):
            hidden = torch.tanh(hidden @ self.weight + inputs[t])
            states[t] = hidden
        return states


def _normed_convolution(inputs: int, outputs: int, size: int, stride: int) -> nn.Sequential:
    return nn.Sequential(nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False), nn.BatchNorm2d(outputs))


class Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.first = _normed_convolution(inputs, outputs, 3, stride)
        self.second = _normed_convolution(outputs, outputs, 3, 1)
        self.shortcut = _normed_convolution(inputs, outputs, 1, stride) if stride > 1 else nn.Identity()
        self.relu = nn.ReLU(inplace=True)

    def forward(self, x: Tensor) -> Tensor:
        out = self.second(self.relu(self.first(x)))
        out += self.shortcut(x)
        return self.relu(out)


def resnet18(classes: int = 1000) -> nn.Sequential:
    """ResNet-18, with its customary in-place activations and sums."""
    widths = (64, 64, 64, 128, 128, 256, 256, 512, 512)
    return nn.Sequential(
        _normed_convolution(3, 64, 7, 2),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(3, 2, 1),
        *map(Residual, widths, widths[1:]),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(512, classes),
    )
