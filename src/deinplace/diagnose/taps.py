"""Hooks and patches through which the tracer observes torch. Each is undone when its block ends."""

from __future__ import annotations

import importlib
import sys
import threading
from collections.abc import Callable, Iterator, MutableMapping
from contextlib import AbstractContextManager, ExitStack, contextmanager
from functools import cache, partial
from typing import Any
from weakref import WeakKeyDictionary

import torch
from torch import Tensor, nn
from torch.utils import checkpoint

from deinplace.diagnose.stack import Spot, outwards, user_spot
from deinplace.diagnose.writes import FLAGS

HAS_STANCES = hasattr(torch.compiler, "set_stance")  # New in torch 2.6.
_this_thread = threading.local()


@contextmanager
def eager() -> Iterator[None]:
    """Makes `torch.compile` do nothing, since a compiled graph has no lines to name."""
    original = torch.compile
    with ExitStack() as stack:
        force = cache(lambda: stack.enter_context(_compiler_off()))

        def compile_eagerly(*args: Any, **kwargs: Any) -> Any:
            if torch.compile is compile_eagerly:  # A reference to this function may outlive the trace.
                force()
            return original(*args, **kwargs)

        if "torch._dynamo" in sys.modules:
            force()
        else:  # Importing the compiler takes seconds, so wait until it is wanted.
            stack.enter_context(replaced(torch, "compile", compile_eagerly))
        yield


def _compiler_off() -> Any:
    if HAS_STANCES:
        return torch.compiler.set_stance("force_eager")
    return importlib.import_module("torch._dynamo").config.patch(disable=True)


@contextmanager
def replaced(owner: Any, name: str, value: object) -> Iterator[None]:
    own = vars(owner).get(name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        if own is None:
            delattr(owner, name)
        else:
            setattr(owner, name, own)


@contextmanager
def saved_tensors(pack: Callable[[Tensor], Any], unpack: Callable[[Any], Tensor]) -> Iterator[None]:
    """Installs the hooks on this thread."""
    outer = getattr(_this_thread, "hooks", None)
    _this_thread.hooks = torch.autograd.graph.saved_tensors_hooks(pack, unpack)
    try:
        with _this_thread.hooks:
            yield
    finally:
        _this_thread.hooks = outer


def function_transforms() -> AbstractContextManager[None]:
    """Lifts the hooks inside `torch.func.grad` and its kin, which refuse to run under any."""
    graph = torch.autograd.graph
    forbid = graph.disable_saved_tensors_hooks

    @contextmanager
    def lifted(message: str) -> Iterator[None]:
        nested = torch._C._autograd._saved_tensors_hooks_get_disabled_error_message() is not None
        with ExitStack() as stack:
            if not nested and (hooks := getattr(_this_thread, "hooks", None)):
                hooks.__exit__()
                stack.callback(hooks.__enter__)
            with forbid(message):
                yield

    return replaced(graph, "disable_saved_tensors_hooks", lifted)


@contextmanager
def recomputed_tensors(pack: Callable[[Tensor], Any], unpack: Callable[[Any], Tensor]) -> Iterator[None]:
    """Applies the hooks to what a non-reentrant checkpoint saves when it runs again. Its own hooks hide ours."""
    packed: WeakKeyDictionary[object, Any] = WeakKeyDictionary()
    recomputing, checkpointing = checkpoint._recomputation_hook, checkpoint._checkpoint_hook
    start_recomputing, start_checkpointing = recomputing.__init__, checkpointing.__init__

    def with_pack(hooks: Any, frame: Any, *args: Any) -> None:
        start_recomputing(hooks, frame, *args)
        keep, holders = hooks.pack_hook, iter(frame().weak_holders)  # One stands for each tensor of the first run.

        def pack_too(tensor: Tensor) -> Any:
            kept = keep(tensor)
            if holder := next(holders, lambda: None)():
                packed[holder] = pack(tensor.detach())
            return kept

        hooks.pack_hook = pack_too

    def with_unpack(hooks: Any, *args: Any) -> None:
        start_checkpointing(hooks, *args)
        fetch = hooks.unpack_hook

        def unpack_too(holder: object) -> Any:
            kept = fetch(holder)
            return unpack(packed.pop(holder)) if holder in packed else kept

        hooks.unpack_hook = unpack_too

    with replaced(recomputing, "__init__", with_pack), replaced(checkpointing, "__init__", with_unpack):
        yield


def layer_flags(flags: MutableMapping[nn.Module, Spot]) -> AbstractContextManager[None]:
    """Notes the line that turns on a layer's `inplace` or `max_norm`."""
    original = nn.Module.__setattr__

    def set_attribute(module: nn.Module, name: str, value: Any) -> None:
        original(module, name, value)
        if name in FLAGS and isinstance(value, int | float) and type(module).__hash__ is not None:
            if value:
                flags[module] = user_spot(next(f for f in outwards(sys._getframe(1)) if not builds(f, module)))
            else:
                flags.pop(module, None)

    def builds(frame: Any, module: nn.Module) -> bool:
        return frame.f_code.co_name == "__init__" and frame.f_locals.get("self") is module

    return replaced(nn.Module, "__setattr__", set_attribute)


def data_assignment(before_write: Callable[[str, Tensor], None]) -> AbstractContextManager[None]:
    """Reports `x.data = y`, which runs no operator."""
    original: Any = Tensor.data

    def assign(tensor: Tensor, value: Tensor) -> None:
        with torch._C.DisableTorchFunction():  # A lazy layer's parameter refuses every other call.
            before_write(".data =", tensor)
        original.__set__(tensor, value)

    return replaced(Tensor, "data", property(original.__get__, assign))


def backward_calls(around: Callable[..., Any]) -> AbstractContextManager[None]:
    """Wraps `Tensor.backward`, `autograd.backward` and `autograd.grad`, however they were imported.

    `around` gets the engine's function, and its arguments.
    """
    original = torch.autograd._engine_run_backward  # type: ignore[attr-defined]
    return replaced(torch.autograd, "_engine_run_backward", partial(around, original))
