"""The random generators that the user's code draws from."""

from __future__ import annotations

import contextlib
import importlib
import random
import sys
from collections.abc import Iterator

import torch

from . import cuda

with contextlib.suppress(ImportError):
    importlib.import_module("numpy.random")  # NumPy would load it at the first draw, after the seeding


def seed_all(seed: int) -> None:
    random.seed(seed)
    torch.default_generator.manual_seed(seed)
    if cuda.is_started:
        torch.cuda.manual_seed_all(seed)
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed(seed % 2**32)


def next_draws(device: str) -> str:
    """Returns the generators' next numbers, which show whether two runs have drawn alike."""
    draws = [random.random(), *(torch.rand(2, device=each).tolist() for each in dict.fromkeys(["cpu", device]))]
    return str(draws)


@contextlib.contextmanager
def undisturbed() -> Iterator[None]:
    """Restores the generators afterwards. This is for an import during a run, which later runs will not repeat."""
    legacy = sys.modules.get("numpy.random")
    python_state, torch_state, numpy_state = random.getstate(), torch.get_rng_state(), legacy and legacy.get_state()
    cuda_state = torch.cuda.get_rng_state() if cuda.is_started else None
    try:
        yield
    finally:
        random.setstate(python_state)
        torch.set_rng_state(torch_state)
        if cuda_state is not None:
            torch.cuda.set_rng_state(cuda_state)
        if legacy:
            legacy.set_state(numpy_state)
