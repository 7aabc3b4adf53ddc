"""What a worker has imported from outside the project."""

from __future__ import annotations

import glob
import os
import site
import sys
import sysconfig
from collections.abc import Callable, Iterable, Set

MOST_LIBRARIES = 1000


def installed(preloaded: Set[str], is_own: Callable[[str], bool]) -> tuple[str, ...]:
    """Returns the new modules that later workers may start with.

    They are only installed ones, since the server imports them with few guards.
    """
    roots = tuple(folder + os.sep for folder in sys.path if glob.glob(f"{glob.escape(folder)}/*.dist-info"))
    new = (name for name in list(sys.modules) if name not in preloaded and name.count(".") < 2)
    return tuple(name for name in new if _file(sys.modules[name]).startswith(roots) and not is_own(name))[
        :MOST_LIBRARIES
    ]


def installation() -> list[str]:
    """Returns the folders of the interpreter and of the worker itself, each with a final separator."""
    standard = (sysconfig.get_path(name) for name in ("stdlib", "platstdlib"))
    worker = os.path.dirname(os.path.dirname(__file__))
    folders = [worker, *standard, *site.getsitepackages(), site.getusersitepackages()]
    return [os.path.join(folder, "") for folder in folders]


def own_files(modules: Iterable[object]) -> frozenset[str]:
    """Returns the files of those modules that do not belong to the installation."""
    folders = tuple(installation())
    return frozenset(file for file in map(_file, modules) if os.path.isabs(file) and not file.startswith(folders))


def _file(module: object) -> str:
    file = getattr(module, "__dict__", {}).get("__file__")  # a lazy module may import on any attribute
    return file if isinstance(file, str) else ""
