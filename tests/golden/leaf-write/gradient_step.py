import torch

w = torch.ones(3, requires_grad=True)
for _ in range(2):
    with torch.enable_grad():
        (w * w).sum().backward()
    w -= 0.1 * w.grad
    w.grad = None


def drive(make):
    return w
