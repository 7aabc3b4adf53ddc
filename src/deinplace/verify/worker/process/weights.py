"""Makes a model's initial weights cheap, or leaves them out."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import nn

LARGE = 4096
"""Tensors with more elements get their random numbers from a pool, which is many times quicker."""
POOL = 65_537


def fill_new_memory(filled: bool) -> None:
    """Makes `torch.empty` give NaN, so that what it holds cannot differ by chance."""
    torch._C._set_deterministic_algorithms(filled, warn_only=True)


@functools.cache
def pool(normal: bool) -> torch.Tensor:
    """Returns the fixed random numbers from which large weights are filled."""
    draw = torch.randn if normal else torch.rand
    return draw(2 * POOL, generator=torch.Generator().manual_seed(0), dtype=torch.float32, device="cpu")


def pooled_noise(tensor: torch.Tensor, start: int, scale: float, shift: float = 0.0, normal: bool = True) -> None:
    """Fills a contiguous tensor with a run of the pool, repeated."""
    flat = tensor.detach().view(-1)
    whole, rest = divmod(len(flat), POOL)
    numbers = pool(normal)[start % POOL :][: min(POOL, len(flat))] * scale + shift
    if whole:
        flat[: whole * POOL].view(whole, POOL).copy_(numbers)
    flat[whole * POOL :].copy_(numbers[:rest])


def _is_large(tensor: torch.Tensor) -> bool:
    return tensor.numel() > LARGE and tensor.is_contiguous() and tensor.is_floating_point() and tensor.is_cpu


def _uniform(tensor: torch.Tensor, low: float = 0.0, high: float = 1.0, **options: Any) -> torch.Tensor:
    if not _is_large(tensor) or any(value is not None for value in options.values()):
        return torch._C.TensorBase.uniform_(tensor, *(() if {"from", "to"} & set(options) else (low, high)), **options)
    pooled_noise(tensor, int(torch.randint(POOL, ())), high - low, low, normal=False)
    return tensor


def _normal(tensor: torch.Tensor, mean: float = 0.0, std: float = 1.0, generator: Any = None) -> torch.Tensor:
    if not _is_large(tensor) or generator is not None:
        return torch._C.TensorBase.normal_(tensor, mean, std, generator=generator)
    pooled_noise(tensor, int(torch.randint(POOL, ())), std, mean)
    return tensor


def _skipped(name: str) -> Callable[..., Any]:
    method = getattr(torch._C.TensorBase, name)
    return lambda tensor, *args, **kwargs: (
        tensor if isinstance(tensor, nn.Parameter) or _is_large(tensor) else method(tensor, *args, **kwargs)
    )


@contextlib.contextmanager
def tensor_methods(**methods: Callable[..., Any]) -> Iterator[None]:
    """Replaces methods of all tensors for a while."""
    own = {name: vars(torch.Tensor)[name] for name in methods if name in vars(torch.Tensor)}
    for name, method in methods.items():
        setattr(torch.Tensor, name, method)
    try:
        yield
    finally:
        for name in methods:
            delattr(torch.Tensor, name)
        for name, method in own.items():
            setattr(torch.Tensor, name, method)


def quick_weights() -> contextlib.AbstractContextManager[None]:
    return tensor_methods(uniform_=_uniform, normal_=_normal)


@contextlib.contextmanager
def no_weights() -> Iterator[None]:
    """Skips the filling of weights, for a model that is built but not called. Unwritten memory costs nothing."""
    names = ("uniform_", "normal_", "erfinv_", "mul_", "add_", "div_", "clamp_", "fill_", "zero_")
    fill_new_memory(False)
    try:
        with tensor_methods(**{name: _skipped(name) for name in names}):
            yield
    finally:
        fill_new_memory(True)
