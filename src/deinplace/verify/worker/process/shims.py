"""Adjusts torch in a worker, the same way for both versions, so that their runs are quick and comparable."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import torch
import torch.utils.checkpoint

from . import tracer, weights

scripted_files: set[str] = set()
"""Files whose TorchScript functions must still compile."""


def install() -> None:
    torch.set_num_threads(1)
    weights.fill_new_memory(True)
    torch.backends.cudnn.allow_tf32 = False  # its errors are near 1e-3, and differ with the layout
    vars(torch.jit)["script"] = functools.partial(_script, torch.jit.script)
    vars(torch)["compile"] = lambda model=None, **options: model if model is not None else lambda model: model
    vars(torch.utils.checkpoint)["checkpoint"] = _checkpoint
    vars(torch.autograd)["backward"] = functools.partial(_backward, torch.autograd.backward)


def _script(script: Callable[..., Any], target: Any, *args: Any, **kwargs: Any) -> Any:
    """Returns the Python function, whose lines can be watched, in place of its TorchScript."""
    if hasattr(target, "__code__") and target.__code__.co_filename in scripted_files:
        script(target)
    return target


def _checkpoint(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Calls the function plainly.

    Inside a checkpoint a bad write raises nothing, and the gradient is silently wrong.
    """
    own = ("use_reentrant", "preserve_rng_state", "context_fn", "determinism_check", "debug", "early_stop")
    return function(*args, **{name: value for name, value in kwargs.items() if name not in own})


def _backward(backward: Callable[..., None], *args: Any, **kwargs: Any) -> None:
    if tracer.current.loading:
        raise tracer.Stopped("it trains when it is imported")
    backward(*args, **kwargs)
