"""Prints, as JSON, the CPU seconds of a training step: plain, in PyTorch's anomaly mode, and under the tracer.

The modes take turns on one thread, and each figure is a median.
"""

import json
import statistics
import time
from contextlib import nullcontext

import torch
from models import SmallRNN, resnet18
from torch import Tensor, nn

from deinplace.diagnose.tracer import Tracer


def measure(model: nn.Module, inputs: Tensor, rounds: int) -> dict[str, float]:
    optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
    tracer = Tracer()
    modes = {"plain": nullcontext, "anomaly": lambda: torch.autograd.set_detect_anomaly(True), "tracer": tracer.running}
    seconds: dict[str, list[float]] = {name: [] for name in modes}
    for _ in range(1 + rounds):
        for name, mode in modes.items():
            with mode():
                start = time.process_time()
                optimizer.zero_grad()
                model(inputs).square().mean().backward()
                optimizer.step()
                seconds[name].append(time.process_time() - start)
    assert tracer.diagnosis.backward_passes == 1 + rounds and not tracer.diagnosis.faults
    return {name: statistics.median(times[1:]) for name, times in seconds.items()}  # The first round warms up.


def main() -> None:
    torch.manual_seed(0)
    torch.set_num_threads(1)
    workloads = {
        "RNN, 200 steps of 8x32": (SmallRNN(), torch.randn(200, 8, 32), 40),
        "ResNet-18, batch 4 of 224x224": (resnet18(), torch.randn(4, 3, 224, 224), 12),
    }
    print(json.dumps({title: measure(*workload) for title, workload in workloads.items()}))


if __name__ == "__main__":
    main()
