"""Rewrites in-place PyTorch code into functional code, and runs both versions to compare them."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from deinplace.api import Result, fix_source
    from deinplace.interactive.tracing import trace
    from deinplace.project.errors import InputError
    from deinplace.records.results import Finding
    from deinplace.version import __version__

__all__ = ["Finding", "InputError", "Result", "__version__", "fix_source", "trace"]

# Loaded on first use: `trace` imports torch, and the verifier's workers have none of our dependencies.
_HOMES = {
    "Finding": "records.results",
    "InputError": "project.errors",
    "Result": "api",
    "__version__": "version",
    "fix_source": "api",
    "load_ipython_extension": "interactive.extension",
    "trace": "interactive.tracing",
    "unload_ipython_extension": "interactive.extension",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
