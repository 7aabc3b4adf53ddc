"""Keeps native code and child processes from the user's files, in a run whose writes are discarded."""

from __future__ import annotations

import sys
from functools import partial
from pathlib import Path
from typing import Any


def confined_to(folder: Path) -> tuple[dict[str, str], dict[str, Any]]:
    """Returns the environment variables and the options of `Popen` for a process that writes only to `folder`."""
    variables = {"TRITON_CACHE_DIR": str(folder / "triton")}  # native code loads what it compiles, and sees no mirror
    if sys.platform != "linux":
        return variables, {}
    from deinplace.verify.worker.process import landlock

    restrict = partial(landlock.restrict, [str(folder), "/dev"], only_files=True)
    return variables | {"TMPDIR": str(folder)}, {"preexec_fn": restrict}
