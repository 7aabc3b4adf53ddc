"""Refuses, with a clear message, the writes, network calls and processes that Python can see."""

from __future__ import annotations

import contextlib
import functools
import os
import sys
from typing import Any, NoReturn
from urllib.parse import parse_qs, unquote, urlsplit

import torch

WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC | os.O_APPEND
CHANGES_FILES: dict[str, dict[int, int | None]] = {
    "os.chflags": {0: None}, "os.chmod": {0: 2}, "os.chown": {0: 3}, "os.link": {0: 2, 1: 3}, "os.mkdir": {0: 2},
    "os.remove": {0: 1}, "os.removexattr": {0: None}, "os.rename": {0: 2, 1: 3}, "os.rmdir": {0: 1},
    "os.setxattr": {0: None}, "os.symlink": {1: 2}, "os.truncate": {0: None}, "os.utime": {0: 3},
    "shutil.rmtree": {0: None},
}  # fmt: skip
"""Audit events, with the place of each argument that is a path, and of the descriptor that it counts from."""
FORBIDDEN = {
    **dict.fromkeys(["socket.bind", "socket.connect", "socket.getaddrinfo", "socket.gethostbyaddr",
                     "socket.gethostbyname", "socket.getnameinfo", "socket.sendmsg", "socket.sendto"],
                    "use the network"),
    **dict.fromkeys(["os.exec", "os.fork", "os.forkpty", "os.posix_spawn", "os.spawn", "os.startfile", "os.system",
                     "subprocess.Popen", "_winapi.CreateProcess"],
                    "start a process"),
    **dict.fromkeys(["os.kill", "os.killpg"], "signal a process"),
}  # fmt: skip
UNAUDITED = (
    ("_posixsubprocess", "fork_exec", "start a process"),
    ("signal", "pidfd_send_signal", "signal a process"),
)
NATIVE_WRITERS = (
    (torch._C, "PyTorchFileWriter", 0),
    (torch._C, "_save_jit_module", 1),
    (torch._C, "_save_mobile_module", 1),
    (torch._C.ScriptFunction, "save", 1),
    (torch._C.ScriptModule, "save", 1),
    (torch._C.ScriptModule, "_save_for_mobile", 1),
    (torch._C._autograd._ProfilerResult, "save", 1),
    (os, "mkfifo", 0),
    (os, "mknod", 0),
)
"""Functions that make a file without telling Python, with the place of its name among their arguments."""
PATHS = (str, bytes, os.PathLike)
NOWHERE = os.path.realpath(os.devnull)


class Refusals:
    def __init__(self, scratch: str) -> None:
        self._scratch = scratch

    def install(self) -> None:
        sys.addaudithook(self._audit)
        for module, name, deed in UNAUDITED:  # `multiprocessing` has imported those that the system has
            if hasattr(sys.modules.get(module), name):
                setattr(sys.modules[module], name, functools.partial(_refuse, deed))
        for home, name, place in NATIVE_WRITERS:
            if hasattr(home, name):
                setattr(home, name, self._guarded_writer(getattr(home, name), place))
        vars(torch)["from_file"] = self._guarded_mapping(torch.from_file)
        torch.UntypedStorage.from_file = staticmethod(self._guarded_mapping(torch.UntypedStorage.from_file))  # type: ignore[method-assign]
        with contextlib.suppress(ImportError):  # Python can be built without it
            import sqlite3

            vars(sqlite3)["connect"] = vars(sqlite3.dbapi2)["connect"] = self._guarded_connect(sqlite3)

    def _audit(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open":
            if arguments[2] & WRITING and isinstance(arguments[0], PATHS) and _real(arguments[0]) != NOWHERE:
                self._require_scratch(arguments[0])
        elif event in CHANGES_FILES:
            for path, start in CHANGES_FILES[event].items():
                self._require_scratch(arguments[path], -1 if start is None else arguments[start])
        elif event == "sqlite3.connect":
            self._require_scratch(_database_file(arguments[0]))
        elif event in FORBIDDEN:
            _refuse(FORBIDDEN[event])

    def _require_scratch(self, path: Any, start: int = -1) -> None:
        if isinstance(path, (*PATHS, int)) and not (real := _real(path, start)).startswith(self._scratch + os.sep):
            _refuse(f"write to {real}")

    def _guarded_writer(self, writer: Any, place: int) -> Any:
        def guarded(*args: Any, **kwargs: Any) -> Any:
            for target in args[place : place + 1] or kwargs.values():
                if isinstance(target, PATHS) and target != os.devnull:
                    self._require_scratch(target)
            return writer(*args, **kwargs)

        return guarded

    def _guarded_mapping(self, from_file: Any) -> Any:
        def guarded(filename: Any, shared: Any = False, *args: Any, **kwargs: Any) -> Any:
            if shared:
                self._require_scratch(filename)
            return from_file(filename, shared, *args, **kwargs)

        return guarded

    def _guarded_connect(self, sqlite3: Any) -> Any:
        """Returns a `connect` that also checks the files which `ATTACH` and `VACUUM INTO` open."""
        connect = sqlite3.connect

        def authorise(action: int, file: str | None, *details: object) -> Any:
            if action == sqlite3.SQLITE_ATTACH:
                if file is None:  # its name is an expression
                    return sqlite3.SQLITE_DENY
                self._require_scratch(_database_file(file))
            return sqlite3.SQLITE_OK

        def guarded(*args: Any, **kwargs: Any) -> Any:
            connection = connect(*args, **kwargs)
            connection.set_authorizer(authorise)
            return connection

        return guarded


def _refuse(deed: str, *args: object, **kwargs: object) -> NoReturn:
    raise PermissionError(f"verified code may not {deed}")


def _real(path: Any, start: int = -1) -> str:
    """Returns the real path of a descriptor, or of a path that counts from the folder with the descriptor `start`."""
    if not isinstance(path, int):
        return os.path.realpath(os.path.join(_real(start) if start >= 0 else "", os.fsdecode(path)))
    if sys.platform == "darwin":
        import fcntl

        return os.fsdecode(fcntl.fcntl(path, fcntl.F_GETPATH, bytes(1024)).rstrip(b"\0"))
    return os.path.realpath(f"/proc/self/fd/{path}")


def _database_file(database: Any) -> str | None:
    """Returns the file that SQLite may change when it opens a name or a URI."""
    name = os.fsdecode(database)
    if name.startswith("file:"):
        uri = urlsplit(name)
        if parse_qs(uri.query).get("mode", [""])[-1] in ("ro", "memory"):
            return None
        name = unquote(uri.path)
    return None if name in ("", ":memory:") else name
