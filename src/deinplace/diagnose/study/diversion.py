"""Sends a script's writes to a mirror of the file system, where the script finds them again."""

from __future__ import annotations

import builtins
import errno
import io
import os
import pathlib
import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any

import torch

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
_NOT_FILES = ("/dev/", "/proc/", os.path.abspath(os.devnull))
_undiverted = ContextVar("undiverted", default=False)


class Diversion:
    """Copies a file into the mirror when Python code first writes to it. Native code is not seen."""

    def __init__(self, scratch: str) -> None:
        """Paths below `scratch` are written where they are."""
        self._scratch = os.path.join(os.path.realpath(scratch), "")
        self._mirror = os.path.join(self._scratch, "files")
        self._removed: set[str] = set()

    def install(self) -> None:
        for name in ("stat", "lstat", "access", "chdir", "readlink"):
            self._divert(os, name, self._read)
        for name in ("chmod", "utime", "truncate"):
            self._divert(os, name, self._write)
        for name in ("remove", "unlink", "rmdir"):
            self._divert(os, name, self._remove)
        for name in ("rename", "replace"):
            self._divert(os, name, self._rename)
        for name in ("link", "symlink"):
            self._divert(os, name, self._link)
        for home in (builtins, io):
            self._divert(home, "open", self._open)
        self._divert(os, "open", self._open_descriptor)
        self._divert(os, "mkdir", self._make_folder)
        self._divert(os, "listdir", lambda _, path: [entry.name for entry in self._entries(path)])
        self._divert(os, "scandir", lambda _, path: _Listing(self._entries(path)))
        self._divert(shutil, "rmtree", self._remove)
        self._divert(sqlite3, "connect", self._connect)
        self._divert(torch._C, "PyTorchFileWriter", partial(self._write, keep=False))

    def _divert(self, home: Any, name: str, diverted: Callable[..., Any]) -> None:
        """Has `diverted` called with a function and its arguments, whenever the first is a path outside the scratch."""
        original = getattr(home, name)

        def call(*args: Any, **kwargs: Any) -> Any:
            if not args and (key := next((key for key in ("file", "path", "database") if key in kwargs), None)):
                args = (kwargs.pop(key),)
            is_path = args and isinstance(args[0], str | bytes | os.PathLike) and kwargs.get("dir_fd") is None
            if not is_path or _undiverted.get():
                return original(*args, **kwargs)
            token = _undiverted.set(True)
            try:
                return diverted(original, *args, **kwargs)
            finally:
                _undiverted.reset(token)

        # Not a function, which would become a method where a class keeps it.
        setattr(home, name, partial(call))
        if getattr(accessor := getattr(pathlib, "_NormalAccessor", None), name, None) is original:
            setattr(accessor, name, partial(call))  # Python 3.10's `Path` keeps the functions that it found.

    def _mirrored(self, path: Any) -> str | None:
        """Returns a path's place in the mirror, or None if it needs none."""
        folder, name = os.path.split(os.path.abspath(os.fsdecode(path)))
        real = os.path.join(os.path.realpath(folder), name)
        if real.startswith((self._scratch, *_NOT_FILES)):
            return None
        return os.path.join(self._mirror, os.path.splitdrive(real)[1].lstrip(os.sep))

    def _is_removed(self, mirrored: str) -> bool:
        return any(mirrored == gone or mirrored.startswith(gone + os.sep) for gone in self._removed)

    def _readable(self, path: Any) -> Any:
        if (mirrored := self._mirrored(path)) is None:
            return path
        is_changed = os.path.lexists(mirrored) and not os.path.isdir(path)
        return mirrored if is_changed or self._is_removed(mirrored) else path

    def _writable(self, path: Any, *, keep: bool) -> Any:
        if (mirrored := self._mirrored(path)) is None:
            return path
        os.makedirs(os.path.dirname(mirrored), exist_ok=True)
        if not (os.path.lexists(mirrored) or self._is_removed(mirrored)):
            if os.path.isdir(path):
                os.mkdir(mirrored)
            elif keep and os.path.exists(path):
                shutil.copy2(path, mirrored)
        return mirrored

    def _read(self, function: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
        return function(self._readable(path), *args, **kwargs)

    def _write(self, function: Any, path: Any, *args: Any, keep: bool = True, **kwargs: Any) -> Any:
        return function(self._writable(path, keep=keep), *args, **kwargs)

    def _open(self, function: Any, path: Any, mode: str = "r", *args: Any, **kwargs: Any) -> Any:
        if kwargs.get("opener"):  # It opens what it likes, and is diverted in its turn.
            with _diverted():
                return function(path, mode, *args, **kwargs)
        is_written = not set(mode).isdisjoint("wxa+")
        target = self._writable(path, keep="w" not in mode) if is_written else self._readable(path)
        return function(target, mode, *args, **kwargs)

    def _open_descriptor(self, function: Any, path: Any, flags: int, *args: Any, **kwargs: Any) -> Any:
        target = self._writable(path, keep=not flags & os.O_TRUNC) if flags & _WRITING else self._readable(path)
        return function(target, flags, *args, **kwargs)

    def _connect(self, function: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
        is_file = os.fsdecode(path) not in ("", ":memory:") and not kwargs.get("uri")
        return function(self._writable(path, keep=True) if is_file else path, *args, **kwargs)

    def _make_folder(self, function: Any, path: Any, *args: Any, **kwargs: Any) -> Any:
        if os.path.lexists(self._readable(path)):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), path)
        return self._write(function, path, *args, **kwargs)

    def _remove(self, function: Any, path: Any, *args: Any, **kwargs: Any) -> None:
        mirrored = self._mirrored(path)
        exists = os.path.lexists(self._readable(path))
        if mirrored and exists:
            self._removed.add(mirrored)
        if not (mirrored and exists) or os.path.lexists(mirrored):
            function(mirrored or path, *args, **kwargs)

    def _rename(self, function: Any, source: Any, destination: Any, **kwargs: Any) -> None:
        function(self._writable(source, keep=True), self._writable(destination, keep=False), **kwargs)
        if mirrored := self._mirrored(source):
            self._removed.add(mirrored)

    def _link(self, function: Any, source: Any, destination: Any, *args: Any, **kwargs: Any) -> None:
        function(self._readable(source), self._writable(destination, keep=False), *args, **kwargs)

    def _entries(self, path: Any) -> list[os.DirEntry[Any]]:
        mirrored, folder = self._mirrored(path), self._readable(path)
        entries = {entry.name: entry for entry in os.scandir(folder)}
        if mirrored and folder is path and not isinstance(path, bytes):
            entries = {
                name: each for name, each in entries.items() if os.path.join(mirrored, name) not in self._removed
            }
            with suppress(FileNotFoundError):
                entries |= {e.name: e for e in os.scandir(mirrored) if not (e.is_dir() and e.name in entries)}
        return list(entries.values())


@contextmanager
def _diverted() -> Iterator[None]:
    token = _undiverted.set(False)
    try:
        yield
    finally:
        _undiverted.reset(token)


class _Listing:
    """What `os.scandir` returns."""

    def __init__(self, entries: list[os.DirEntry[Any]]) -> None:
        self._entries = iter(entries)

    def __iter__(self) -> _Listing:
        return self

    def __next__(self) -> os.DirEntry[Any]:
        return next(self._entries)

    def __enter__(self) -> _Listing:
        return self

    def __exit__(self, *error: object) -> None:
        pass

    def close(self) -> None:
        pass
