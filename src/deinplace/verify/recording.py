"""Runs the user's own command, with its calls recorded as inputs for the comparison."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from pathlib import Path

from deinplace.verify.processes import LAUNCHER
from deinplace.verify.settings import VerifyError

STARTUP = """\
import runpy
runpy.run_path({launcher!r})["load"]("recorder").install({root!r}, {folder!r})
"""


def record(command: str, python: Path, root: Path, folder: str) -> None:
    """The command may fail: the error that is to be repaired usually ends it."""
    Path(folder, "sitecustomize.py").write_text(
        STARTUP.format(launcher=str(LAUNCHER), root=str(root), folder=folder), encoding="utf-8"
    )
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, [folder, os.environ.get("PYTHONPATH")])),
        "PATH": os.pathsep.join([str(python.parent), *os.get_exec_path()]),
    }
    try:
        words = shlex.split(command) or [""]
        words = [str(python), *words] if words[0].endswith(".py") or words[0] == "-m" else words
        # Its output joins our progress on stderr: stdout is for the patch alone.
        status = subprocess.run(words, env=environment, stdin=subprocess.DEVNULL, stdout=sys.__stderr__).returncode
    except (OSError, ValueError) as error:
        raise VerifyError(f"cannot run `{command}`: {error}") from None
    if status and not Path(folder, "started").exists():
        raise VerifyError(f"`{command}` exited with status {status} before it ran any code of the project")
