"""Runs the definitions of one of the project's modules. What fails is replaced by a stub."""

from __future__ import annotations

import functools
import importlib.util
import inspect
import os
import re
import zlib
from collections.abc import Callable, Iterator
from types import CodeType, ModuleType
from typing import Any, NamedTuple, NoReturn

from ..process import chance, tracer
from ..process.failures import detach_frames
from ..process.guards import is_out_of_memory, time_limit
from ..process.probe import BUILT, Probe
from ..reading.steps import IMPORT, RAISE, SCRIPT, ModuleStep

IMPORT_LIMIT_S = 90.0
STEP_LIMIT_S = 4.0
STEP_WORK = 2e6
STEP_WEIGHTS = 3e7


def describe(error: BaseException) -> str:
    text = " ".join(str(error).split())[:200]
    return text if isinstance(error, tracer.Stopped) else f"{type(error).__name__}: {text}".removesuffix(": ")


def run_step(step: ModuleStep, namespace: dict[str, Any]) -> None:
    """Runs a top-level statement. One in a notebook may await."""
    result = eval(step.code, namespace)
    if inspect.iscoroutine(result):
        _event_loop().run_until_complete(result)


@functools.cache
def _event_loop() -> Any:
    import asyncio

    return asyncio.new_event_loop()


def is_notebook(path: str) -> bool:
    return path.lower().endswith(".ipynb")


def notebook_builtins(path: str) -> dict[str, Any]:
    """Returns what IPython defines for every cell, if the file is a notebook."""
    return {"display": lambda *values, **options: None} if is_notebook(path) else {}


class Stub:
    """Stands for a name that could not be loaded.

    It may appear in annotations and defaults while modules load, and any real use stops the run.
    """

    def __init__(self, reason: str, variable: str = "") -> None:
        vars(self).update(_reason=reason, _variable=variable)

    def _stop(self, *args: object, **kwargs: object) -> NoReturn:
        raise tracer.current.halt(tracer.Unavailable(vars(self)["_reason"], vars(self)["_variable"]))

    def _itself(self, *args: object) -> Stub:
        return self if tracer.current.loading else self._stop()

    def __getattr__(self, name: str) -> Stub:
        if name.startswith("__"):
            raise AttributeError(name)
        return self._itself()

    __getitem__ = __or__ = __ror__ = _itself
    __call__ = __bool__ = __iter__ = __len__ = __index__ = __float__ = __mro_entries__ = __setitem__ = _stop
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __matmul__ = __rmatmul__ = _stop

    def __eq__(self, other: object) -> bool:
        return self._itself() is other

    __hash__ = object.__hash__


class LazyPackage(ModuleType):
    """Imports what its `__init__.py` re-exports only on demand: one file of a library needs few of the others."""

    def __getattr__(self, name: str) -> Any:
        deferred: dict[str, Callable[[], None]] = vars(self).get("__deferred__", {})
        if name == "__all__":  # for `import *`
            while deferred:
                deferred.pop(next(iter(deferred)))()
        elif name in deferred:
            deferred.pop(name)()
        elif not name.startswith("__"):
            for origin in [key for key in deferred if key.startswith("*")]:
                if name not in vars(self) and origin in deferred and vars(self)["__may_define__"](origin[1:], name):
                    deferred.pop(origin)()
        if name not in vars(self):
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        return vars(self)[name]

    def __setattr__(self, name: str, value: object) -> None:
        # Importing `.mlp` must not hide the function `mlp` that the package takes from it.
        deferred = vars(self).get("__deferred__", {})
        if isinstance(value, ModuleType) and f"*.{name}" in deferred and name in vars(value):
            deferred.pop(f"*.{name}")()
        elif not (isinstance(value, ModuleType) and (name in deferred or name in vars(self))):
            super().__setattr__(name, value)


class LoadFailure(NamedTuple):
    path: str
    line: int
    error: BaseException


class Definitions:
    """Loads the modules of one version, and remembers what went wrong."""

    def __init__(self, text_of: Callable[[str], str | None], lazy: bool) -> None:
        self._text_of, self._lazy = text_of, lazy
        self.missing_imports: set[str] = set()
        self.failures: list[LoadFailure] = []
        self.hits: set[Probe] = set()
        self.values: dict[Probe, list[Any]] = {}

    def built(self) -> set[Probe]:
        """Returns the probes of the layers built while loading, which a run still has to call."""
        return {name for name in self.hits if name.kind == BUILT}

    def run(self, module: ModuleType, steps: list[ModuleStep]) -> None:
        deferred: dict[str, Callable[[], None]] = {}
        if self._lazy and isinstance(module, LazyPackage):
            used = {name for step in steps if step.kind != IMPORT for name in _names(step.code)}
            stars = all(step.kind == IMPORT or all(name[:2] == "__" for name in step.binds) for step in steps)
            vars(module).update(__deferred__=deferred, __may_define__=lambda *names: self._may_define(module, *names))
        else:
            used = None
        for step in steps:
            name = step.binds[0] if step.kind == IMPORT else ""
            if used is not None and step.origin.strip(".") and name not in used and (name != "*" or stars):
                deferred[name + step.origin if name == "*" else name] = functools.partial(self.step, vars(module), step)
            elif step.kind != SCRIPT:
                self.step(vars(module), step)

    def step(self, namespace: dict[str, Any], step: ModuleStep) -> None:
        outer = tracer.begin(tracer.Trace(STEP_WORK, STEP_WEIGHTS, loading=True, hits=self.hits, values=self.values))
        try:
            if step.kind != IMPORT:  # both versions get the same random constants
                chance.seed_all(zlib.crc32(repr(step.binds).encode()))
            with time_limit(IMPORT_LIMIT_S if step.imports else STEP_LIMIT_S):
                run_step(step, namespace)
        except BaseException as error:
            if step.kind == RAISE:
                raise
            self.stub(namespace, step, error)
            detach_frames(error)  # an import in the middle of a run would keep that run's model alive
            self.failures.append(LoadFailure(step.code.co_filename, step.first_line, error))
        finally:
            tracer.begin(outer)

    def stub(self, namespace: dict[str, Any], step: ModuleStep, error: BaseException) -> None:
        if is_out_of_memory(error):
            tracer.note_shortage()
        if isinstance(error, ModuleNotFoundError) and error.name:
            self.missing_imports.add(missing := error.name.partition(".")[0])
            reason = f"it needs `{missing}`, which cannot be imported"
        elif isinstance(error, tracer.Unavailable):
            reason = str(error)
        else:
            file = os.path.basename(step.code.co_filename)
            reason = f"it needs line {step.first_line} of {file}, which failed: {describe(error)}"
        for name in step.binds:
            if name != "*" and not (step.kind == IMPORT and name in namespace):
                namespace[name] = Stub(reason, "" if step.kind == IMPORT else name)

    def _may_define(self, package: ModuleType, origin: str, name: str) -> bool:
        if self._text_of(f"{package.__name__}.{name}") is not None:
            return origin == f".{name}"  # otherwise a submodule is meant
        text = self._text_of(importlib.util.resolve_name(origin, package.__name__))
        return text is None or "import *" in text or bool(re.search(rf"\b{re.escape(name)}\b", text))


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)
