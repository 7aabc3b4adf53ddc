"""Prints, as JSON, the time and memory of the benchmark's models before and after `deinplace fix` rewrites them."""

import json
import runpy
import statistics
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import accumulate
from pathlib import Path

import torch

MODELS = Path(__file__).with_name("models.py").read_text()


def before_and_after(source):
    """The globals of a module, and those of the tool's rewrite of it."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "models.py")
        path.write_text(source)
        before = runpy.run_path(str(path))
        command = [sys.executable, "-m", "deinplace", "fix", "--no-cache", "--python", sys.executable, path]
        subprocess.run(command, check=True, stdout=sys.stderr)
        assert path.read_text() != source
        return before, runpy.run_path(str(path))


def train(model, inputs):
    outputs = model(inputs)
    return outputs, *torch.autograd.grad(outputs.sum(), list(model.parameters()))


@torch.no_grad()
def infer(model, inputs):
    return model.eval()(inputs)


def peak_megabytes(step):
    """The most tensor memory that the step holds at once, beyond the parameters and inputs."""
    with torch.autograd.profiler.profile(profile_memory=True) as profile:
        step()
    events = [event for event in profile.kineto_results.events() if event.name() == "[memory]"]
    return max(accumulate(event.nbytes() for event in sorted(events, key=lambda event: event.start_ns()))) / 1e6


def compare(versions, constructor, shape, work, rounds):
    steps = {}
    for name, version in zip(("before", "after"), versions, strict=True):
        torch.manual_seed(0)
        steps[name] = partial(work, version[constructor](), torch.randn(shape))
    torch.testing.assert_close(steps["after"](), steps["before"]())  # It also warms both up.
    seconds = {name: [] for name in steps}
    for _ in range(rounds):
        for name, step in steps.items():
            start = time.process_time()
            step()
            seconds[name].append(time.process_time() - start)
    return {name: {"cpu": statistics.median(seconds[name]), "megabytes": peak_megabytes(steps[name])} for name in steps}


def main():
    torch.set_num_threads(1)
    plain, leaky = before_and_after(MODELS), before_and_after(MODELS.replace("nn.ReLU(", "nn.LeakyReLU("))
    images = (8, 3, 224, 224)
    workloads = {
        "RNN, 100 steps, training": (plain, "BufferedRNN", (100, 8, 32), train, 101),
        "RNN, 1,000 steps, training": (plain, "BufferedRNN", (1000, 8, 32), train, 21),
        "ResNet-18, training": (plain, "resnet18", images, train, 11),
        "ResNet-18, inference": (plain, "resnet18", images, infer, 11),
        "ResNet-18 with LeakyReLU, training": (leaky, "resnet18", images, train, 11),
    }
    print(json.dumps({title: compare(*workload) for title, workload in workloads.items()}))


if __name__ == "__main__":
    main()
