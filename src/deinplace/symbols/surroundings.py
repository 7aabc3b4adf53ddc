"""The files that may run in one program with a given file, whether or not they import it."""

from __future__ import annotations

import ast
import os
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from deinplace.project import Project
from deinplace.records.lookups import Lookup
from deinplace.symbols import skimming
from deinplace.symbols.concordance import FOUND, Concordance, File, Read, Test, Topic, words
from deinplace.symbols.definitions import Found, Module
from deinplace.symbols.importing import ImportGraph
from deinplace.syntax.spelling import is_self
from deinplace.syntax.trees import walk
from deinplace.syntax.words import Use

# Libraries take these to turn autocast on.
_PRECISION_KEYWORDS = ("mixed_precision", "precision", "fp16", "bf16")
_SETTERS = ("setattr", "register_buffer", "register_parameter")
_ASSIGNED = re.compile(r"\.(?<![^.\w]self\.)(\w+)(?:\.(?:forward|__class__))?\s*=(?!=)")
_MAY_SET_BY_NAME = r"setattr\(\s*(?!self\b)\w", r"\.register_(?<!\bself\.register_)(?:buffer|parameter)\b"


class Surroundings:
    """Finds code in a file's surroundings. A search of the text only picks the files to parse."""

    def __init__(self, project: Project, graph: ImportGraph, concordance: Concordance) -> None:
        self._project, self._graph, self._concordance = project, graph, concordance
        self._are_near = cache(self._compare_folders)
        self._gathered: dict[Hashable, Any] = {}
        self._passes: dict[tuple[Callable[[Use], object], Path, str], bool] = {}

    def having(self, home: Module, topic: Topic, word: str = FOUND) -> Iterator[Module]:
        """Yields `home`, and the files around it that have a word on some topic."""
        return self._parsed(home, self._concordance.files(topic, word))

    def paths(self, home: Module, topic: Topic, word: str = FOUND) -> Iterator[Path]:
        """Yields the other files around `home` that have a word on some topic, without reading them."""
        return self._near(home, self._concordance.files(topic, word))

    def gathered(self, home: Module, topic: Topic, compute: Callable[[Module, Surroundings], Found]) -> Iterator[Found]:
        """Yields what a function finds in `home` and in each file around it on a topic. It must hold no syntax."""
        yield compute(home, self)
        for path in self.paths(home, topic):
            self._concordance.note(Read(path))
            if (compute, path) not in self._gathered and (module := self._concordance.module(path)):
                self._gathered[compute, path] = compute(module, self)
            if (compute, path) in self._gathered:
                yield self._gathered[compute, path]

    def passing(self, home: Module, topic: Topic, word: str, test: Test) -> list[Path]:
        """Returns the other files around `home` that have a word on some topic, and pass a test of it."""
        return self._concordance.passing(
            topic, word, test, lambda path: path != home.path and self.is_near(home.path, path)
        )

    def parsed(self, home: Module, topic: Topic, word: str, test: Test) -> Iterator[Module]:
        """Yields `home`, and those files."""
        return self._parsed(home, self.passing(home, topic, word, test))

    def remembered(self, home: Module, compute: Callable[[Module, Surroundings], Found]) -> Found:
        """Returns what a function finds around a file, worked out once. Every later result rests on what it read."""
        if compute not in home.found:
            with self._concordance.noting(self._concordance.standing.add):
                home.found[compute] = compute(home, self)
        found: Found = home.found[compute]
        return found

    def imported_by(self, home: Module) -> Iterator[Module]:
        """Yields the files that `home` imports."""
        origins = {name for origin in home.names.imports.values() for name in (origin, origin.rpartition(".")[0])}
        paths = {self._graph.resolve(home.path, origin) for origin in origins if origin}
        return filter(None, (self._concordance.module(path, home) for path in sorted(filter(None, paths))))

    def uses(self, home: Module, word: str) -> Iterator[tuple[Module, Use]]:
        for module in self.having(home, words, word):
            yield from ((module, use) for use in module.uses(word))

    def references(self, home: Module, word: str) -> Iterator[Use]:
        """Yields the uses of a word around `home`, other than as the name of a variable."""
        return (use for module in self.having(home, words, word) for use in _references(module, word))

    def has_reference(self, home: Module, word: str, test: Callable[[Use], object] = bool) -> bool:
        """Whether one of those uses passes a test. The answer rests on that use alone, if there is one."""
        if any(map(test, _references(home, word))):
            return True
        concordance = self._concordance
        for path in self._near(home, concordance.unnoted(words, word)):
            if (key := (test, path, word)) not in self._passes:
                module = concordance.file(path).parse()
                self._passes[key] = module is not None and any(map(test, _references(module, word)))
            if self._passes[key]:
                self.rest_on([path])
                return True
        self.rest_on(self.paths(home, words, word))
        return False

    def aliases(self, home: Module, name: str) -> list[tuple[Module, str]]:
        """Returns a top-level name, and each global that may be assigned from it or from another of these."""
        found = [(home, name)]
        for origin, word in found:
            for module in self.having(origin, _aliased_names, word):
                for use in (use for use in module.uses(word) if not use.definitions and not use.is_called):
                    targets = (each for node in use.around for each in getattr(node, "targets", ()))
                    names = ((module, each.id) for each in targets if isinstance(each, ast.Name))
                    found += [pair for pair in names if pair not in found]
        return found

    def unparsable(self, home: Module, word: str) -> Path | None:
        """Returns a file that does not parse and holds the word, or that cannot be read at all."""
        concordance = self._concordance
        concordance.note(Lookup(_unparsable_words, word))
        suspects = self._near(home, [*concordance.unnoted(words, word), *concordance.files(_unreadable, FOUND)])
        if found := next((path for path in suspects if not concordance.file(path).parse()), None):
            concordance.note(Read(found))
        return found

    def unnoted_uses(self, home: Module, paths: Iterable[Path], word: str) -> Iterator[tuple[Module, Use]]:
        """Yields the uses of a word in some files. The caller says with `rest_on` which of them decided its answer."""
        modules = (self._concordance.unnoted_module(path, home) for path in paths)
        return ((module, use) for module in modules if module for use in module.uses(word))

    def rest_on(self, paths: Iterable[Path]) -> None:
        for path in paths:
            self._concordance.note(Read(path))

    def is_set_from_outside(self, home: Module, name: str) -> bool:
        """Whether code may set this attribute of an object that is not its own `self`."""
        concordance, is_near = self._concordance, partial(self.is_near, home.path)
        is_settable = any(map(is_near, concordance.files(_settable_names, name)))
        return is_settable or bool(concordance.passing(_assigned_names, name, _stores_in_another, is_near))

    def has_entries_changed(self, home: Module, name: str) -> bool:
        """Whether code other than a constructor may add, replace or take out an entry of this attribute."""
        is_changed_here = any(map(_changes_entries, home.uses(name)))
        return is_changed_here or bool(self.passing(home, taken_attributes, name, _changes_any_entries))

    def turns_on_autocast(self, home: Module) -> bool:
        if any(self.has_reference(home, word, _switches_on) for word in ("autocast", "set_autocast_enabled")):
            return True
        for module in self.having(home, _names_a_trainer):
            given = (use.node for word in _PRECISION_KEYWORDS for use in module.uses(word))
            if any(isinstance(node, ast.keyword) and not _is_off(node.value) for node in given):
                return True
        return False

    def is_in_package(self, module: Module) -> bool:
        return self._graph.unit(module.path) != module.path

    def is_near(self, path: Path, other: Path) -> bool:
        """Whether two files may run together. Sibling folders with files of one name are separate experiments."""
        graph = self._graph
        if graph.unit(path) is graph.unit(other) or self._are_near(os.path.dirname(path), os.path.dirname(other)):
            return True
        return not graph.circle(graph.unit(path)).isdisjoint(graph.circle(graph.unit(other)))

    def _compare_folders(self, first: str, second: str) -> bool:
        common = Path(os.path.commonpath([first, second]))
        below = [Path(folder).relative_to(common).parts[:1] for folder in (first, second)]
        if not all(below) or self._project.is_file(common / "__init__.py"):
            return True
        ours, theirs = (self._names_in.get(common / name, set()) for (name,) in below)
        return ours.isdisjoint(theirs)

    def _near(self, home: Module, paths: Iterable[Path]) -> Iterator[Path]:
        return (path for path in paths if path != home.path and self.is_near(home.path, path))

    def _parsed(self, home: Module, paths: Iterable[Path]) -> Iterator[Module]:
        yield home
        yield from filter(None, map(self._concordance.module, self._near(home, paths)))

    @cached_property
    def _names_in(self) -> dict[Path, set[str]]:
        names = defaultdict(set)
        for path in self._project.files:
            if not path.name.startswith("__"):
                names[path.parent].add(path.name)
        return names


def taken_attributes(file: File) -> Iterable[str]:
    return skimming.foreign_attributes(file.text, file.imports)


def _references(module: Module, word: str) -> list[Use]:
    uses = module.uses(word)
    is_assigned = any(isinstance(use.node, ast.Name) and isinstance(use.node.ctx, ast.Store) for use in uses)
    is_variable = is_assigned and word not in module.names.imports
    return [use for use in uses if not (is_variable and isinstance(use.node, ast.Name))]


def _switches_on(use: Use) -> bool:
    flags = [each.value for each in use.call.keywords if each.arg == "enabled"] if use.call else []
    return isinstance(use.node, ast.Name | ast.Attribute) and not any(map(_is_off, flags))


def _names_a_trainer(file: File) -> Iterable[str]:
    return [FOUND] if file.matches("Trainer", "Accelerator", "Fabric", "TrainingArguments") else []


def _unparsable_words(file: File) -> Iterable[str]:
    return () if file.parse() else words(file)


def _aliased_names(file: File) -> Iterable[str]:
    return skimming.aliased_names(file.text)


def _assigned_names(file: File) -> Iterable[str]:
    return _ASSIGNED.findall(file.text)


def _is_foreign_store(use: Use) -> bool:
    """Whether it replaces another object's attribute, or what that does when it is called."""
    node = use.around[0] if getattr(use.around[0], "attr", "") in ("forward", "__class__") else use.node
    return isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and not is_self(node.value)


def _settable_names(file: File) -> Iterable[str]:
    """Returns the strings and keywords of a file that sets others' attributes by a name, which may be any of those."""
    module = file.parse() if file.matches(*_MAY_SET_BY_NAME) else None
    return _names_set_by(module) if module else ()


def _unreadable(file: File) -> Iterable[str]:
    return () if file.is_readable else [FOUND]


def _stores_in_another(file: File, name: str) -> bool:
    return any(map(_is_foreign_store, file.uses(name)))


def _changes_any_entries(file: File, name: str) -> bool:
    return any(map(_changes_entries, file.uses(name)))


def _changes_entries(use: Use) -> bool:
    if not isinstance(use.node, ast.Attribute) or any(each.name == "__init__" for each in use.definitions):
        return False
    return _loses_its_head(use) or any(each.changes_container or _sets_entry(each) for each in (use, *use.aliases()))


def _sets_entry(use: Use) -> bool:
    match use.around[0]:
        case ast.Call(ast.Name("setattr" | "delattr"), [owner, *_]):
            return owner is use.node
    return isinstance(use.around[0], ast.Attribute) and not isinstance(use.around[0].ctx, ast.Load)


def _loses_its_head(use: Use) -> bool:
    """Whether it is replaced by a slice of itself, as in `self.body = self.body[1:]`."""
    match use.around[:2]:
        case ast.Subscript(slice=ast.Slice(lower=ast.expr())), ast.Assign([target]):
            return ast.unparse(target) == ast.unparse(use.node)
    return False


def _names_set_by(module: Module) -> set[str]:
    names: list[ast.expr] = []
    for call in (use.call for word in _SETTERS for use in module.uses(word) if use.call):
        owner, *given = [call.func.value, *call.args] if isinstance(call.func, ast.Attribute) else call.args or [call]
        names += given[:1] if getattr(owner, "id", "") != "self" else ()
    nodes = names if all(isinstance(name, ast.Constant) for name in names) else walk(module.code.tree)
    words = (node.arg if isinstance(node, ast.keyword) else getattr(node, "value", None) for node in nodes)
    return {word for word in words if isinstance(word, str) and word.isidentifier()}


def _is_off(node: ast.expr) -> bool:
    return isinstance(node, ast.Constant) and node.value in (False, None, "no", 32, "32", "32-true")
