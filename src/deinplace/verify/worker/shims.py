"""Adjusts torch in a worker, the same way for both versions, so that their runs are quick and comparable."""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Callable, Iterator
from typing import Any

import torch
import torch.utils.checkpoint
from torch import nn
from torch.overrides import TorchFunctionMode

from . import tracer

LARGE = 4096
"""Tensors with more elements get their random numbers from a pool, which is many times quicker."""
POOL = 65_537
TENSOR_TYPES = ("Float", "Double", "Half", "Long", "Int", "Short", "Char", "Byte", "Bool")

_translating = False
scripted_files: set[str] = set()
"""Files whose TorchScript functions must still compile."""


def install() -> None:
    torch.set_num_threads(1)
    fill_new_memory(True)
    vars(torch.jit)["script"] = functools.partial(_script, torch.jit.script)
    vars(torch)["compile"] = lambda model=None, **options: model if model is not None else lambda model: model
    vars(torch.utils.checkpoint)["checkpoint"] = _checkpoint
    vars(torch.autograd)["backward"] = functools.partial(_backward, torch.autograd.backward)
    if not torch.cuda.is_available():
        vars(torch.cuda).update({f"{kind}Tensor": getattr(torch, f"{kind}Tensor") for kind in TENSOR_TYPES})
        vars(torch.cuda).update(set_device=lambda device: None, synchronize=lambda device=None: None)


def fill_new_memory(filled: bool) -> None:
    """Makes `torch.empty` give NaN, so that what it holds cannot differ by chance."""
    torch._C._set_deterministic_algorithms(filled, warn_only=True)


def _script(script: Callable[..., Any], target: Any, *args: Any, **kwargs: Any) -> Any:
    """Keeps the Python function, whose lines can be watched."""
    if hasattr(target, "__code__") and target.__code__.co_filename in scripted_files:
        script(target)
    return target


def _checkpoint(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """A plain call: inside a checkpoint a bad write raises nothing, and the gradient is silently wrong."""
    own = ("use_reentrant", "preserve_rng_state", "context_fn", "determinism_check", "debug", "early_stop")
    return function(*args, **{name: value for name, value in kwargs.items() if name not in own})


def _backward(backward: Callable[..., None], *args: Any, **kwargs: Any) -> None:
    if tracer.current.loading:
        raise tracer.Stopped("it trains when it is imported")
    backward(*args, **kwargs)


class CudaOnCpu(TorchFunctionMode):
    """Runs code that asks for CUDA on the CPU."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is torch.Tensor.cuda or func is torch.Tensor.pin_memory:
            return args[0]
        if func is torch.Tensor.to or func is torch._C._nn._parse_to:
            args = tuple(map(_on_cpu, args))
        if kwargs and "device" in kwargs:
            kwargs = {**kwargs, "device": "cpu" if isinstance(kwargs["device"], int) else _on_cpu(kwargs["device"])}
        return func(*args, **kwargs or {})


def on_cpu() -> contextlib.AbstractContextManager[Any]:
    """The translation halves the speed of small operations, so it waits until some code has asked for CUDA."""
    return CudaOnCpu() if _translating else contextlib.nullcontext()


def lacks_cuda(error: BaseException | None) -> bool:
    return not _translating and bool(re.search(r"(?i)cuda|nvidia", str(error)))


def newly_asks_for_cuda(error: BaseException | None) -> bool:
    global _translating
    asks = lacks_cuda(error)
    _translating |= asks
    return asks


def _on_cpu(value: Any) -> Any:
    return "cpu" if isinstance(value, (str, torch.device)) and str(value).startswith("cuda") else value


@functools.cache
def pool(normal: bool) -> torch.Tensor:
    draw = torch.randn if normal else torch.rand
    return draw(2 * POOL, generator=torch.Generator().manual_seed(0), dtype=torch.float32)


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
def _tensor_methods(**methods: Callable[..., Any]) -> Iterator[None]:
    for name, method in methods.items():
        setattr(torch.Tensor, name, method)
    try:
        yield
    finally:
        for name in methods:
            delattr(torch.Tensor, name)


def quick_weights() -> contextlib.AbstractContextManager[None]:
    return _tensor_methods(uniform_=_uniform, normal_=_normal)


@contextlib.contextmanager
def no_weights() -> Iterator[None]:
    """For a model that is built but not called. Memory that is never written costs nothing."""
    names = ("uniform_", "normal_", "erfinv_", "mul_", "add_", "div_", "clamp_", "fill_", "zero_")
    fill_new_memory(False)
    try:
        with _tensor_methods(**{name: _skipped(name) for name in names}):
            yield
    finally:
        fill_new_memory(True)
