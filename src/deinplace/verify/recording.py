"""Runs the user's own command, with its calls recorded as inputs for the comparison."""

from __future__ import annotations

import os
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from deinplace.project.supervisor import supervised
from deinplace.verify.processes import LAUNCHER
from deinplace.verify.settings import VerifyError

STARTUP = """\
import runpy
runpy.run_path({launcher!r})["load"]("execution.recorder").install({root!r}, {folder!r})
"""


def record(command: str, python: Path, root: Path, folder: str) -> None:
    """Runs a command, and saves its calls in `folder`.

    It may fail: the error that is to be repaired usually ends it.
    """
    startup = Path(folder, "sitecustomize.py")
    startup.write_text(STARTUP.format(launcher=str(LAUNCHER), root=str(root), folder=folder), encoding="utf-8")
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(filter(None, [folder, os.environ.get("PYTHONPATH")])),
        "PATH": os.pathsep.join([str(python.parent), *os.get_exec_path()]),
    }
    try:
        words = shlex.split(command.replace("\\", "\\\\") if sys.platform == "win32" else command) or [""]
        words = [str(python), *words] if words[0].endswith(".py") or words[0] == "-m" else words
        # Its output joins our progress on stderr: stdout is for the patch alone.
        with supervised(words, environment, stdin=subprocess.DEVNULL, stdout=sys.__stderr__) as process:
            while process.returncode is None:
                if not startup.exists():  # another thread has closed the verifier, which removes its folders
                    raise VerifyError("verification was stopped")
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0.2)
    except (OSError, ValueError) as error:
        raise VerifyError(f"cannot run `{command}`: {error}") from None
    if status := process.returncode:
        ending = f"exited with status {status}" if status > 0 else f"was killed ({signal.strsignal(-status)})"
        if not Path(folder, "started").exists():
            raise VerifyError(f"`{command}` {ending} before it ran any code of the project")
        print(
            f"warning: `{command}` failed: it {ending}. The calls that it made until then are used as inputs. "
            "This is expected if it ends in the in-place error.",
            file=sys.stderr,
        )
