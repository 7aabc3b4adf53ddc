"""Reads the call stack: which line is the user's, and what was running there."""

from __future__ import annotations

import linecache
import os
import re
import sysconfig
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from itertools import islice
from types import CodeType, FrameType
from typing import Any, Literal, NamedTuple

import torch

from deinplace.records.faults import SourceLine
from deinplace.records.places import Position

Owner = Literal["user", "library", "torch", "tracer"]

_TORCH = os.path.dirname(torch.__file__) + os.sep
_TRACER = (os.path.dirname(__file__) + os.sep, *(_TORCH + name for name in ("_dynamo", "_compile.py", "_ops.py")))
_STANDARD_LIBRARY = sysconfig.get_path("stdlib") + os.sep
_INSTALLED = re.compile(r"[/\\](site|dist)-packages[/\\]")
_INTERACTIVE = ("<stdin>", "<ipython-input", "<python-input", "<console>", "<timed ")


class Spot(NamedTuple):
    """A point in running code. It costs far less than a `SourceLine`, and most are never shown."""

    code: CodeType
    line: int
    instruction: int


@cache
def owner(filename: str) -> Owner:
    """Tells whose code a file holds. The standard library and generated code count as the tracer's."""
    if filename.startswith(_TRACER):
        return "tracer"
    if filename.startswith(_TORCH):
        return "torch"
    if _INSTALLED.search(filename):
        return "library"
    generated = filename.startswith("<") and not filename.startswith(_INTERACTIVE)
    return "tracer" if generated or filename.startswith(_STANDARD_LIBRARY) else "user"


_callers: dict[int | None, FrameType | None] = {}
"""The frame that waits for each thread. Autograd's own threads, which run backward on a GPU, have the key None."""


@contextmanager
def called_from(frame: FrameType | None) -> Iterator[None]:
    """Continues this thread's stack with a frame of the thread that waits for it."""
    _callers[threading.get_ident()] = frame
    try:
        yield
    finally:
        del _callers[threading.get_ident()]


@contextmanager
def waiting_for_backward(frame: FrameType) -> Iterator[None]:
    """Continues the stacks of autograd's own threads with the frame of this thread's backward call."""
    _callers[None] = frame
    try:
        with nullcontext() if threading.get_ident() in _callers else called_from(None):
            yield
    finally:
        _callers[None] = None


def outwards(frame: FrameType | None) -> Iterator[FrameType]:
    """Yields the frames of this thread from `frame` on, and then those of the thread that waits for it."""
    for start in (frame, _callers.get(threading.get_ident(), _callers.get(None))):
        while start is not None:
            yield start
            start = start.f_back


def spot(frame: FrameType) -> Spot:
    return Spot(frame.f_code, frame.f_lineno, frame.f_lasti)


def user_spot(start: FrameType) -> Spot:
    """Returns the innermost line of the user's on a stack. It must be quick: it runs for every saved tensor."""
    frame: FrameType | None = start
    while frame is not None:
        if owner(frame.f_code.co_filename) == "user":
            return Spot(frame.f_code, frame.f_lineno, frame.f_lasti)
        frame = frame.f_back
    nearest, _ = blame([spot(frame) for frame in outwards(start)])
    return nearest


def user_frames(start: FrameType) -> list[FrameType]:
    """Returns the user's frames on a stack, outermost first."""
    return [frame for frame in outwards(start) if owner(frame.f_code.co_filename) == "user"][::-1]


def blame(spots: list[Spot]) -> tuple[Spot, Spot | None]:
    """Returns the user's line on a stack, given innermost first, and the library line that it led to, if any."""
    # A module run from an installed package has no line of the user's: the package stands in.
    ranking: tuple[Owner, ...] = ("user", "library", "torch", "tracer")
    owners = [owner(each.code.co_filename) for each in spots]
    depth = owners.index(min(owners, key=ranking.index))
    inner = [n for n in range(depth) if owners[n] != "tracer"]
    return spots[depth], spots[min(inner, key=lambda n: ranking.index(owners[n]))] if inner else None


def receivers(frames: Iterable[FrameType]) -> Iterator[object]:
    """The `self` of each method on a stack."""
    return (frame.f_locals.get("self") for frame in frames if frame.f_code.co_varnames[:1] == ("self",))


def place(at: Spot) -> SourceLine:
    """Looks up the text of a spot's line, and the columns that were running."""
    code, line, instruction = at
    text = linecache.getline(code.co_filename, line).rstrip()
    path = code.co_filename if code.co_filename.startswith("<") else os.path.abspath(code.co_filename)
    positions: Iterable[Any] = getattr(code, "co_positions", tuple)()  # New in Python 3.11.
    unknown: Any = (None,) * 4
    first, last, start, end = next(islice(positions, instruction // 2, None), unknown)
    position = None if start is None else Position(first, start, last, end)
    if not text or first != line or start is None:
        return SourceLine(path, line, text, None, position)
    raw = text.encode()
    left, right = (len(raw[:n].decode(errors="ignore")) for n in (start, end if last == line else len(raw)))
    return SourceLine(path, line, text, (left, right), position)
