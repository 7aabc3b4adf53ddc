"""The watched process. It starts here, by path, in an environment that need not have deinplace installed."""

from __future__ import annotations

import ast
import json
import linecache
import os
import runpy
import sys
import time
import traceback
from collections.abc import Callable
from importlib.machinery import SourceFileLoader
from multiprocessing.process import BaseProcess
from types import CodeType, ModuleType
from typing import Any

_HERE = os.path.dirname(os.path.realpath(__file__))
_FEWEST_IDLE_PASSES = 3


class Watcher:
    """Runs the program, and leaves a report for each of its processes in a folder."""

    def __init__(self, folder: str) -> None:
        with open(os.path.join(folder, "plan"), encoding="utf-8") as file:
            self._plan = json.load(file)
        self._folder = folder
        self._probes = runpy.run_path(os.path.join(_HERE, "probing.py"))["Probes"]()
        self._passes = 0
        self._progress = 0, 0, time.monotonic()
        """How many lines had been reached, at which backward pass and when."""

    def install(self) -> None:
        import torch

        self._substitute_texts()
        runpy.run_path(os.path.join(_HERE, "..", "study", "diversion.py"))["Diversion"](self._folder).install()
        for name in ("backward", "grad"):
            setattr(torch.autograd, name, self._counted(getattr(torch.autograd, name)))
        loader: Any = torch.utils.data.DataLoader
        process: Any = BaseProcess
        make_loader, start_process = loader.__init__, process._bootstrap

        def without_workers(instance: Any, *args: Any, **kwargs: Any) -> None:  # what they saw would be lost
            make_loader(instance, *args, **kwargs)
            instance.num_workers = 0

        def reporting(instance: Any, *args: Any, **kwargs: Any) -> Any:
            work, self._passes = instance.run, 0
            instance.run = lambda: self.run(work)
            return start_process(instance, *args, **kwargs)

        loader.__init__, process._bootstrap = without_workers, reporting

    def run(self, work: Callable[[], object]) -> None:
        error = None
        try:
            work()
        except Exception as caught:
            error = caught
            raise
        finally:
            self._report(error)

    def _substitute_texts(self) -> None:
        texts, watched, get_code = self._plan["texts"], set(self._plan["watched"]), SourceFileLoader.get_code
        for path, text in texts.items():
            linecache.cache[path] = (len(text), None, text.splitlines(keepends=True), path)

        def unsaved_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            if (path := os.path.realpath(loader.path)) not in texts:
                return get_code(loader, name)
            tree = ast.parse(texts[path], path)
            tree = self._probes.instrumented(path, tree) if path in watched else tree
            return compile(tree, path, "exec", dont_inherit=True)

        SourceFileLoader.get_code = unsaved_code  # type: ignore[method-assign,assignment]

    def _counted(self, backward: Callable[..., Any]) -> Callable[..., Any]:
        def counting(*args: Any, **kwargs: Any) -> Any:
            result = backward(*args, **kwargs)
            self._passes += 1
            reached, (before, passes, since) = sum(map(len, self._probes.lines.values())), self._progress
            if reached > before:
                self._progress = reached, self._passes, time.monotonic()
            elif self._passes - passes >= _FEWEST_IDLE_PASSES and time.monotonic() - since > self._plan["patience"]:
                self._report(None, was_stopped=True)
                os._exit(0)  # an exception might be caught
            return result

        return counting

    def _report(self, error: Exception | None, *, was_stopped: bool = False) -> None:
        frames = traceback.extract_tb(error.__traceback__) if error else []
        own = [(frame.filename, frame.lineno) for frame in frames if frame.filename in self._plan["texts"]]
        objects = [frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__ if error else None)]
        report = {
            "raised_by": str(id(objects[-1])) if objects else "",
            "error": f"{type(error).__name__}: {error}" if error else "",
            "raised_at": own[-1] if own else None,
            "backward_passes": self._passes,
            "was_stopped": was_stopped,
            "sightings": self._probes.sightings(),
            "lines": {path: list(numbers) for path, numbers in list(self._probes.lines.items())},
        }
        draft = os.path.join(self._folder, str(os.getpid()))
        with open(draft, "w", encoding="utf-8") as file:
            json.dump(report, file)
        os.replace(draft, f"{draft}.seen")


def _execute(arguments: list[str]) -> None:
    if arguments[0] == "-m":
        sys.argv = arguments[1:]
        sys.path.insert(0, os.getcwd())
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
        return
    sys.argv, path = arguments, os.path.abspath(arguments[0])
    sys.path.insert(0, os.path.dirname(os.path.realpath(path)))
    module = sys.modules["__main__"] = ModuleType("__main__")
    module.__file__ = path
    SourceFileLoader("__main__", path).exec_module(module)


if __name__ == "__main__":
    _own_module = sys.modules["__main__"]  # it must outlive its place there
    sys.path[:] = [entry for entry in sys.path if entry != _HERE]
    sys.dont_write_bytecode = True
    _watcher = Watcher(sys.argv[1])
    _watcher.install()
    _watcher.run(lambda: _execute(sys.argv[2:]))
