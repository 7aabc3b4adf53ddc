"""CUDA in a worker: started for real in one that has the GPU, and redirected to the CPU in any other."""

from __future__ import annotations

import contextlib
import re
import traceback
from typing import Any

import torch

from .redirection import OnCpu

_ASKS_IN_SOURCE = re.compile(r"cuda|[\"'](mps|xpu)\b")
_ASKS_IN_ERROR = re.compile(r"(?i)cuda|nvidia|accelerator|pin_memory|\b(mps|xpu)\b|device index must not be negative")
_SPOILS = re.compile(
    r"device-side assert|illegal memory access|illegal instruction was|misaligned address|unspecified launch failure"
)

is_started = False
_redirecting = False


class Spoilt(BaseException):
    """A kernel has failed, after which every CUDA call of the process fails."""


def start(most_bytes: int) -> None:
    """Starts CUDA, limits its memory, and runs a kernel, which shows whether this torch can use this GPU."""
    global is_started
    torch.ones(2, device="cuda").add(1).tolist()
    torch.cuda.set_per_process_memory_fraction(min(1.0, most_bytes / torch.cuda.get_device_properties(0).total_memory))
    is_started = True


def spoils(error: BaseException | None) -> bool:
    return isinstance(error, RuntimeError) and bool(_SPOILS.search(str(error)))


def on_cpu() -> contextlib.AbstractContextManager[Any]:
    """Returns a context that redirects accelerators to the CPU, once some code has asked for one.

    It waits until then because it halves the speed of small operations.
    """
    return OnCpu() if _redirecting else contextlib.nullcontext()


def loading(source: str) -> contextlib.AbstractContextManager[Any]:
    """Returns the context in which to run a module's top-level code, which gets no second attempt."""
    return OnCpu() if not is_started and _ASKS_IN_SOURCE.search(source) else contextlib.nullcontext()


def lacks_cuda(error: BaseException | None) -> bool:
    """Whether an error may be for want of an accelerator, and came without the redirection."""
    if error is None or is_started or _redirecting:
        return False
    innermost = [frame for frame, _ in traceback.walk_tb(error.__traceback__)][-1:]
    return bool(_ASKS_IN_ERROR.search(str(error))) or any("is_cuda" in frame.f_code.co_names for frame in innermost)


def newly_asks_for_cuda(error: BaseException | None) -> bool:
    """Turns the redirection on if an error calls for it, and says whether it did."""
    global _redirecting
    asks = lacks_cuda(error)
    _redirecting |= asks
    return asks
