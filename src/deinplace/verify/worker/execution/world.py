"""One version of the project, imported apart from the other in the same process."""

from __future__ import annotations

import ast
import functools
import importlib
import importlib.abc
import importlib.machinery
import importlib.util
import linecache
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from types import ModuleType
from typing import Any

from ..process import chance, cuda, tracer
from ..process.probe import FLAG, Probe
from ..process.restoring import restorers
from ..reading.sources import SourceFile, Sources
from ..reading.steps import ModuleStep, plain_steps, probed_steps
from .modules import Definitions, LazyPackage, notebook_builtins
from .stand_ins import Supplies

INSTALLED = ("site-packages", "dist-packages")
RESERVED: set[str] = set()
"""Names that torch and the worker use. A project's file of the same name is loaded under another."""

_probed = functools.lru_cache(maxsize=16)(probed_steps)


def reserve_loaded_modules() -> None:
    RESERVED.update(name.partition(".")[0] for name in sys.modules)


class World(importlib.abc.MetaPathFinder, importlib.abc.Loader):
    """Imports the project's files from one version's sources.

    The `watched` files get probes. The first is the file under test, and has the `extra` ones and the `supplies`.
    """

    _active: World | None = None

    def __init__(
        self,
        root: str,
        sources: Sources,
        watched: Sequence[str],
        extra: frozenset[Probe],
        cache: str,
        supplies: Supplies,
        lazy: bool = True,
    ) -> None:
        self.sources, self.watched, self.supplies = sources, watched, supplies
        self.definitions = Definitions(self._text_of, lazy)
        self.follows_flags = any(name.kind == FLAG for name in extra)
        self._root, self._extra, self._cache = root, extra, cache
        self._modules: dict[str, ModuleType] = {}
        self._by_path: dict[str, ModuleType] = {}
        self._starts: list[Callable[[], None]] = []
        tops = [self._top(path) for path in watched]
        above = [folder for top in tops for folder in _ancestors(top) if self._inside(folder)]
        above = [folder for folder in above if not self._is_package(folder)]
        self._folders = list(dict.fromkeys([*tops, *above, os.path.join(root, "src"), os.path.dirname(watched[0])]))

    def activate(self) -> None:
        """Puts this version's modules into `sys.modules`, in place of the other's."""
        previous, World._active = World._active, self
        if previous is self:
            return
        if previous is None:  # an earlier worker may have had an installed copy preloaded
            for top in {name.partition(".")[0] for name in sys.modules} - RESERVED:
                if self._locate(top, self._folders):
                    for name in [name for name in sys.modules if name.partition(".")[0] == top]:
                        del sys.modules[name]
        else:
            sys.meta_path.remove(previous)
            for name in previous._modules:
                sys.modules.pop(name, None)
        sys.meta_path.insert(0, self)
        sys.modules.update(self._modules)
        for path in self.watched:  # for TorchScript, which reads source
            source = self.sources[path]
            linecache.cache[path] = (len(source.text), None, source.lines, path)

    def module(self, path: str) -> ModuleType:
        self.activate()
        if path not in self._by_path:
            self._by_path[path] = self._import(path)
        return self._by_path[path]

    def _import(self, path: str) -> ModuleType:
        name = os.path.relpath(os.path.splitext(path)[0], self._top(path)).replace(os.sep, ".")
        name = name.removesuffix(".__init__")
        if name.partition(".")[0] not in RESERVED and self._path_of(name) == path:
            return importlib.import_module(name)
        alias = f"file_{self.watched.index(path)}"  # a notebook, say
        if alias not in self._modules:
            sys.modules[alias] = importlib.util.module_from_spec(self._spec(alias, path))
            try:
                self.exec_module(sys.modules[alias])
            except BaseException:
                del sys.modules[alias]
                raise
        return self._modules[alias]

    def loaded(self) -> Iterator[ModuleType]:
        """Yields the watched modules that have been imported."""
        return (module for module in self._modules.values() if vars(module).get("__file__") in self.watched)

    def modules(self) -> list[ModuleType]:
        return list(self._modules.values())

    def owns(self, name: str) -> bool:
        return name in self._modules

    def steps(self, source: SourceFile) -> list[ModuleStep]:
        if source.path not in self.watched:
            return plain_steps(source, self._cache)
        return _probed(source, self._extra if source.path == self.watched[0] else frozenset())

    def reset(self) -> None:
        """Puts the modules' own state back as it was after loading."""
        for start in self._starts:
            start()

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: ModuleType | None = None
    ) -> importlib.machinery.ModuleSpec | None:
        parent, _, last = name.rpartition(".")
        if parent and parent not in self._modules:
            return None
        added = [os.path.abspath(folder) for folder in sys.path]
        folders = list(path) if path else [*self._folders, *filter(self._inside, added)]
        if file := self._locate(last, folders):
            return self._spec(name, file)
        parts = [os.path.join(folder, last) for folder in folders if os.path.isdir(os.path.join(folder, last))]
        installed = importlib.machinery.PathFinder.find_spec(name, path) if parts else None
        if not parts or (installed and installed.origin):
            return None
        spec = importlib.machinery.ModuleSpec(name, self, is_package=True)
        spec.submodule_search_locations = parts
        return spec

    def create_module(self, spec: importlib.machinery.ModuleSpec) -> ModuleType | None:
        return LazyPackage(spec.name) if spec.submodule_search_locations else None

    def exec_module(self, module: ModuleType) -> None:
        name, path = module.__name__, vars(module).get("__file__")
        self._modules[name] = module
        if path is None:
            return
        if path == self.watched[0]:
            vars(module).update(__hit__=self._while_active(tracer.hit), __arm__=self._while_active(tracer.arm))
            vars(module).update(self.supplies.definitions, **self.supplies.variables)
        vars(module).update(notebook_builtins(path))
        try:
            source = self.sources[path]
            with chance.undisturbed(), cuda.loading(source.text):
                self.definitions.run(module, self.steps(source))
        except BaseException:
            del self._modules[name]
            raise
        classes = [each for each in vars(module).values() if isinstance(each, type) and each.__module__ == name]
        for cls in classes if path == self.watched[0] else ():
            self.supplies.complete(cls)
        for holder in (module, *classes) if path in self.watched else (module,):
            self._starts += restorers(holder, everything=path in self.watched)

    def _while_active(self, probe: Callable[..., Any]) -> Callable[..., Any]:
        """Returns a probe that stops the run if the other version is the active one.

        Through a patch to torch or a library's registry, one version may call the other, and agree with itself.
        """

        def guarded(*arguments: Any) -> Any:
            if World._active is not self:
                raise tracer.current.halt(tracer.Unavailable("it calls the other version, through what they share"))
            return probe(*arguments)

        return guarded

    def _spec(self, name: str, path: str) -> importlib.machinery.ModuleSpec:
        folders = [os.path.dirname(path)] if os.path.basename(path) == "__init__.py" else None
        spec = importlib.util.spec_from_file_location(name, path, loader=self, submodule_search_locations=folders)
        assert spec is not None
        return spec

    def _locate(self, name: str, folders: Sequence[str]) -> str | None:
        files = (
            os.path.join(folder, name) + ending for folder in folders for ending in (f"{os.sep}__init__.py", ".py")
        )
        return next(filter(self.sources.exists, files), None)

    def _path_of(self, name: str) -> str | None:
        return self._locate(name.replace(".", os.sep), self._folders)

    def _text_of(self, name: str) -> str | None:
        path = self._path_of(name)
        return self.sources[path].text if path else None

    def _top(self, path: str) -> str:
        """Returns the folder that the file's dotted name starts from."""
        levels = [node.level for node in self.sources[path].tree.body if isinstance(node, ast.ImportFrom)]
        folders = _ancestors(os.path.dirname(path))
        outside = (folder for folder in folders[max([0, *levels]) :] if not self._is_package(folder))
        return next(outside, folders[-1])

    def _is_package(self, folder: str) -> bool:
        return self.sources.exists(os.path.join(folder, "__init__.py"))

    def _inside(self, folder: str) -> bool:
        below = (folder + os.sep).removeprefix(self._root + os.sep)
        return not os.path.isabs(below) and not any(name in below for name in INSTALLED)


def _ancestors(folder: str) -> list[str]:
    parent = os.path.dirname(folder)
    return [folder] if parent == folder else [folder, *_ancestors(parent)]
