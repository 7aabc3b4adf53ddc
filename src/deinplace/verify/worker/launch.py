"""Starts a module of this package by path, under an interpreter that need not have deinplace installed."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from types import ModuleType

PACKAGE = "deinplace_worker"


def load(module: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(PACKAGE, os.path.join(os.path.dirname(__file__), "__init__.py"))
    assert spec is not None
    sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
    return importlib.import_module(f"{PACKAGE}.{module}")


if __name__ == "__main__":
    sys.path[:] = [folder for folder in sys.path if folder != os.path.dirname(os.path.realpath(__file__))]
    load("server").serve(int(sys.argv[1]), *sys.argv[2:])
elif __name__ == "__mp_main__":  # a spawned worker runs this before it looks up its target
    load("server")
