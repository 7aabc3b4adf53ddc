"""Runs code that asks for an accelerator on the CPU."""

from __future__ import annotations

import ast
import functools
import linecache
import re
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

TENSOR_TYPES = ("Float", "Double", "Half", "BFloat16", "Long", "Int", "Short", "Char", "Byte", "Bool")
_ACCELERATOR = re.compile(r"(cuda|mps|xpu)(:\d+)?")
_STAY = (torch.Tensor.cuda, torch.Tensor.xpu, torch.Tensor.pin_memory)
_TAKE_A_DEVICE = {torch.Tensor.to: 1, torch._C._nn._parse_to: 0}
"""With its place among the arguments."""
_PROPERTIES = types.SimpleNamespace(name="cpu", major=0, minor=0, total_memory=4 << 30, multi_processor_count=1)


class OnCpu(TorchFunctionMode):
    def __init__(self) -> None:
        super().__init__()
        _replace_functions()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = getattr(func, "__name__", "")
        if name in ("cuda", "xpu", "pin_memory") and func in _STAY:
            return args[0]
        if name == "record_stream":
            return None
        if name == "__get__" and func.__self__ is vars(torch._C.TensorBase)["is_cuda"]:
            return _caller_demands_cuda()
        if func is torch.device:
            return func("cpu") if args and _device(args[0]) == "cpu" else func(*args, **kwargs or {})
        if name in ("to", "_parse_to") and (place := _TAKE_A_DEVICE.get(func, len(args))) < len(args):
            args = (*args[:place], _device(args[place]), *args[place + 1 :])
        elif func is torch.Tensor.type:
            args = tuple(map(_tensor_type, args))
        if kwargs:
            kwargs = {key: _KEYWORDS[key](value) if key in _KEYWORDS else value for key, value in kwargs.items()}
        return func(*args, **kwargs or {})


def _device(value: Any) -> Any:
    is_named = isinstance(value, (str, torch.device)) and _ACCELERATOR.fullmatch(str(value))
    return "cpu" if is_named or type(value) is int else value


def _tensor_type(value: Any) -> Any:
    return value.replace("torch.cuda.", "torch.") if isinstance(value, str) else value


_KEYWORDS: dict[str, Callable[[Any], Any]] = {"device": _device, "dtype": _tensor_type, "pin_memory": lambda _: False}


class _Inert:
    """Stands for a stream, an event, or a block that chooses one of those or a device."""

    def __init__(self, *args: object, **kwargs: object) -> None:
        pass

    def __enter__(self) -> _Inert:
        return self

    def _nothing(self, *args: object, **kwargs: object) -> None:
        pass

    def elapsed_time(self, end: object) -> float:
        return 1.0

    __exit__ = synchronize = record = wait = wait_event = wait_stream = _nothing


@functools.cache
def _replace_functions() -> None:
    """Replaces, for good, what no mode sees."""

    def giving(result: object) -> Callable[..., object]:
        return lambda *args, **kwargs: result  # one for each name: the compiler's tables refuse a shared one

    results: dict[str, object] = {"current_device": 0, "get_device_name": "cpu", "get_device_capability": (0, 0)}
    results |= {"get_device_properties": _PROPERTIES, "is_bf16_supported": True}
    results |= dict.fromkeys(["stream", "current_stream", "default_stream"], _Inert())
    results |= dict.fromkeys(["init", "set_device", "synchronize", "reset_peak_memory_stats"])
    names = vars(torch.cuda)
    names.update({f"{kind}Tensor": getattr(torch, f"{kind}Tensor") for kind in TENSOR_TYPES})
    names.update({name: _built_by(_Inert, names[name]) for name in ("device", "device_of", "Stream", "Event")})
    names.update({name: giving(result) for name, result in results.items()})
    generator, set_device, set_type = torch.Generator, torch.set_default_device, torch.set_default_tensor_type
    vars(torch).update(
        Generator=_built_by(lambda device="cpu": generator(_device(device)), generator),
        set_default_device=lambda device: _device(device) == "cpu" or set_device(device),
        set_default_tensor_type=lambda kind: set_type(_tensor_type(kind)),
    )


def _built_by(build: Callable[..., object], original: Any) -> type:
    """Returns a class that passes for the original in annotations and tests of type, but gives what `build` does."""
    checks = {"__instancecheck__": lambda _, value: isinstance(value, original)}
    members = {"__new__": lambda _, *args, **kwargs: build(*args, **kwargs), "__module__": original.__module__}
    made: type = type("StandIn", (type(original),), checks)(original.__name__, (original,), members)
    return made


def _caller_demands_cuda() -> bool:
    """Whether the line that reads `is_cuda` would raise if that were false. Any other branches on the truth."""
    frame: types.FrameType | None = sys._getframe(2)
    while frame and "is_cuda" not in frame.f_code.co_names:
        frame = frame.f_back
    return bool(frame and frame.f_lineno in _demanding_lines("".join(linecache.getlines(frame.f_code.co_filename))))


@functools.lru_cache(maxsize=16)
def _demanding_lines(source: str) -> frozenset[int]:
    lines: set[int] = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Assert):
            lines.update(_wanting_true(node.test, True))
        elif isinstance(node, ast.If) and isinstance(node.body[-1], ast.Raise):
            lines.update(_wanting_true(node.test, False))
    return frozenset(lines)


def _wanting_true(node: ast.expr, wanted: bool) -> Iterator[int]:
    """Yields the lines where a true `is_cuda` helps a test to the wanted result."""
    if isinstance(node, ast.Attribute) and node.attr == "is_cuda" and wanted:
        yield node.lineno
    elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not):
        yield from _wanting_true(node.operand, not wanted)
    elif isinstance(node, ast.BoolOp):
        yield from (line for value in node.values for line in _wanting_true(value, wanted))
    elif isinstance(node, ast.Call) and getattr(node.func, "id", "") in ("all", "any") and node.args:
        yield from _wanting_true(getattr(node.args[0], "elt", node.args[0]), wanted)
