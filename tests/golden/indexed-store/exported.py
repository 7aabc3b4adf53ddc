# stays: exports to ONNX
import torch


def widen(x):
    box = 2 * x
    box[:, ::2] = x[:, :2]
    return box


def export(model, x):
    torch.onnx.export(model, (x,), "model.onnx")


def drive(make):
    return widen(make(2, 4))
