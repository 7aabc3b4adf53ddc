"""Has the Linux kernel refuse writes, the network and signals, which binds native code too. See landlock(7)."""

from __future__ import annotations

import contextlib
import ctypes
import functools
import glob
import os
import struct
import sys
from collections.abc import Iterable

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
ASK_VERSION = PATH_BENEATH = 1
PR_SET_NO_NEW_PRIVS = 38

WRITE_FILE, REMOVE_DIR, REFER, TRUNCATE = 1 << 1, 1 << 4, 1 << 13, 1 << 14
REMOVE_OR_MAKE = sum(1 << bit for bit in range(4, 13))
UNIX_SOCKETS = 1 << 16
TCP, UDP = 0b11, 0b1100
SIGNALS = 1 << 1

# Each right by the version of the interface that brought it.
FILE_RIGHTS = {1: WRITE_FILE | REMOVE_OR_MAKE, 2: REFER, 3: TRUNCATE, 9: UNIX_SOCKETS}
NETWORK_RIGHTS = {4: TCP, 10: UDP}
SCOPES = {6: SIGNALS}

# CUDA names its threads through /proc, and does not start if it cannot.
DEVICES = ("/dev/null", "/dev/zero", "/dev/nvidia*", "/dev/dri", "/dev/kfd", "/dev/dxg", "/dev/accel", "/proc")
SHARED_MEMORY = "/dev/shm"


def version() -> int:
    """Returns the version of the kernel's Landlock interface, or 0 if it has none."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            return _call("syscall", CREATE_RULESET, 0, 0, ASK_VERSION)
    return 0


def restrict(
    writable: Iterable[str], removable: str = "", *, only_files: bool = False, may_signal: bool = False
) -> None:
    """Binds this thread for good, with the threads and processes that it starts.

    They may change only what lies below the `writable` folders, and remove empty folders below `removable`.
    """
    if not (offered := version()):
        return
    files, network, scopes = (
        sum(right for since, right in table.items() if since <= offered)
        for table in (FILE_RIGHTS, NETWORK_RIGHTS, SCOPES)
    )
    network, scopes, files = (0, 0, files & ~UNIX_SOCKETS) if only_files else (network, scopes, files)
    allowed = {device: WRITE_FILE | TRUNCATE for pattern in DEVICES for device in glob.glob(pattern)}
    allowed |= {removable: REMOVE_DIR} | dict.fromkeys(writable, files)
    handled = struct.pack("=QQQ", files, network, 0 if may_signal else scopes)
    ruleset = _call("syscall", CREATE_RULESET, handled, len(handled), 0)
    try:
        for path in filter(os.path.exists, allowed):
            _allow(ruleset, path, allowed[path] & files)
        _call("prctl", PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
        _call("syscall", RESTRICT_SELF, ruleset, 0)
    finally:
        os.close(ruleset)


def _allow(ruleset: int, path: str, rights: int) -> None:
    place = os.open(path, vars(os)["O_PATH"])
    try:
        _call("syscall", ADD_RULE, ruleset, PATH_BENEATH, struct.pack("=Qi", rights, place), 0)
    finally:
        os.close(place)


@functools.cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _call(name: str, *arguments: int | bytes) -> int:
    function = getattr(_libc(), name)
    result: int = function(*(ctypes.c_long(each) if isinstance(each, int) else each for each in arguments))
    if result < 0:
        raise OSError(ctypes.get_errno(), f"Landlock: {os.strerror(ctypes.get_errno())}")
    return result
