"""How the time of `check` grows with one file. Each function writes a file of some kind, at a given size."""

import json
import tempfile
from pathlib import Path

from costs import median_cost
from speed import deinplace

SMALL = 100
FACTOR = 10
ROUNDS = 3


def _module(parts):
    return "model.py", "import torch\nfrom torch import nn\n" + "".join(parts)


def _function(number):
    return f"\n\ndef gate{number}(x):\n    y = x.sigmoid()\n    y *= x\n    return y\n"


def functions(count):
    return _module(map(_function, range(count)))


def classes(count):
    return _module(
        f"\n\nclass Block{number}(nn.Module):\n"
        "    def __init__(self, width):\n"
        "        super().__init__()\n"
        "        self.mix = nn.Linear(width, width)\n\n"
        "    def forward(self, x):\n"
        "        out = self.mix(x).relu()\n"
        "        out += x\n"
        "        return out\n"
        for number in range(count)
    )


def cells(count):
    empty = {"cell_type": "code", "metadata": {}, "execution_count": None, "outputs": []}
    written = [empty | {"source": source.strip()} for source in ("import torch", *map(_function, range(count)))]
    return "model.ipynb", json.dumps({"cells": written, "metadata": {}, "nbformat": 4, "nbformat_minor": 4})


def branches(count):
    body = (f"    if level > {number}:\n        y += x\n" for number in range(count))
    return _module(["\n\ndef ladder(x, level):\n    y = x.sigmoid()\n", *body, "    return y\n"])


def _cpu_seconds(name, text):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, name).write_text(text)
        runs = [deinplace(folder, "check", "--no-cache", "--jobs", "1", name, statuses=(1,)) for _ in range(ROUNDS)]
    return median_cost(runs)["cpu"]


def measured():
    return {
        kind.__name__: [_cpu_seconds(*kind(count)) for count in (1, SMALL, SMALL * FACTOR)]
        for kind in (functions, classes, cells, branches)
    }
