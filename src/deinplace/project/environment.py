"""Which Python runs the user's code, whether it will do, and how processes are started on this system."""

import os
import sys
from functools import cache
from pathlib import Path
from typing import Literal

from deinplace.project.errors import InputError
from deinplace.version import OLDEST_TORCH

ADVICE = "name your environment's interpreter with --python"
StartMethod = Literal["fork", "spawn"]

_PRINT_VERSION = "import sys; print('%d.%d' % tuple(sys.version_info[:2]))"  # Python 2 reads this too


def default_interpreter() -> Path:
    """Returns the interpreter of the active virtual or conda environment, or our own if none is active."""
    if virtual := os.environ.get("VIRTUAL_ENV"):
        return Path(virtual, "Scripts/python.exe" if sys.platform == "win32" else "bin/python").absolute()
    if conda := os.environ.get("CONDA_PREFIX"):
        return Path(conda, "python.exe" if sys.platform == "win32" else "bin/python").absolute()
    return Path(sys.executable)


def start_method() -> StartMethod:
    """Returns how `multiprocessing` is to start processes. On macOS, forking is unsafe once torch is loaded."""
    match os.environ.get("DEINPLACE_START_METHOD", ""):
        case "":
            return "fork" if sys.platform == "linux" and hasattr(os, "fork") else "spawn"
        case "spawn":
            return "spawn"
        case other:
            raise InputError(f"DEINPLACE_START_METHOD is `{other}`; it can only be `spawn`, or unset")


@cache
def old_python(python: Path, oldest: tuple[int, int]) -> str:
    """Returns the complaint about an interpreter that is older than `oldest`, or else an empty string."""
    import re
    import subprocess

    if python == Path(sys.executable):
        return ""
    done = subprocess.run([python, "-c", _PRINT_VERSION], stdin=subprocess.DEVNULL, capture_output=True)
    found = re.search(rb"(\d+)\.(\d+)\s*\Z", done.stdout)
    if not found or (int(found[1]), int(found[2])) >= oldest:
        return ""
    return f"{python} is Python {found[0].decode().strip()}, and {_dotted(oldest)} or later is needed; {ADVICE}"


def old_torch(python: Path, version: str) -> str:
    """Returns the complaint about an interpreter whose torch is too old."""
    return f"{python} has torch {version}, and {_dotted(OLDEST_TORCH)} or later is needed; {ADVICE}"


def _dotted(version: tuple[int, int]) -> str:
    return ".".join(map(str, version))
