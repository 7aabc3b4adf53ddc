"""Who may use a name: a text index of the project, so that only those files are parsed."""

from __future__ import annotations

import ast
import builtins
import re
from collections import defaultdict
from collections.abc import Hashable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal, get_args

from deinplace.analysis.definitions import Module
from deinplace.analysis.memo import Entry
from deinplace.analysis.modules import resolve_import
from deinplace.analysis.names import WORD

if TYPE_CHECKING:
    from deinplace.project import Project

Use = Literal["any", "base", "attribute"]
CHARACTERS_KEPT = 8 << 20
_IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+([\w.]+)[ \t]+import[ \t]+(\([^)]*\)|.*)|import[ \t]+(.*))", re.MULTILINE)
_DEFINED = re.compile(r"^(?: {0,8}|\t{1,2})(?:def |class )?(\w+)(?= *[(:=,])", re.MULTILINE)
_BASES = re.compile(r"class \w+\(([^:]*):")
_RENAMED = re.compile(r"\w+ as ")
_FOREIGN_ATTRIBUTE = re.compile(
    r"\.(?<!\bself\.)(?<!\bF\.)(?<!\bnn\.)(?<!\btorch\.)(?<!\bfunctional\.)(\w+)(?![\w'\"])"
)


class Index:
    def __init__(self, project: Project) -> None:
        self.project = project
        self._modules: dict[Path, Module | None] = {}
        self.shared: dict[Hashable, Entry] = {}
        self._top_level: dict[Path, frozenset[str]] = {}
        self._circles: dict[Path, set[Path]] = {}
        self._indexes: dict[Path, dict[Use, dict[str, list[Path]]]] = {}

    def module(self, path: Path, target: Module) -> Module | None:
        if path == target.path:
            return target
        if path not in self._modules:
            code = self.project.code(path)
            self._modules[path] = Module(code) if code else None
        self._modules[path] = self._modules.pop(path)  # now the most recently used
        return self._modules[path]

    def trim(self) -> None:
        """Forgets the least recently used modules. One analysis must see each module only once."""
        size = sum(len(module.code.text) for module in self._modules.values() if module)
        if size <= CHARACTERS_KEPT:
            return
        self.shared.clear()
        while size > CHARACTERS_KEPT // 2:
            module = self._modules.pop(next(iter(self._modules)))
            size -= len(module.code.text) if module else 0

    def may_define(self, path: Path, name: str) -> bool:
        """Spares a star import's module the parse. A package may star-import hundreds."""
        if path not in self._top_level:
            text = self.project.text(path) or ""
            imports = _import_text(text)
            self._top_level[path] = frozenset(
                [*_DEFINED.findall(text), *WORD.findall(imports), *"*" * ("*" in imports)]
            )
        names = self._top_level[path]
        return name in names or ("*" in names and not hasattr(builtins, name))

    def has_folder(self, name: str) -> bool:
        return name in self._folder_names

    @cached_property
    def _folder_names(self) -> frozenset[str]:
        folders = {path.parent for path in self.project.files}
        return frozenset(
            part
            for folder in folders
            if folder.is_relative_to(self.project.root)
            for part in folder.relative_to(self.project.root).parts
        )

    def users(self, path: Path, name: str, use: Use = "any") -> list[Path]:
        """The files that may use a name which `path` defines, that file included."""
        circle = self._circle(self._unit(path))
        return sorted({path, *(found for near in circle for found in self._words(near)[use].get(name, ()))})

    def _words(self, unit: Path) -> dict[Use, dict[str, list[Path]]]:
        if unit not in self._indexes:
            index = self._indexes[unit] = {use: defaultdict(list) for use in get_args(Use)}
            for path in self._units[unit]:
                for use, words in _uses(self.project.text(path) or "").items():
                    for word in words:
                        index[use][word].append(path)
        return self._indexes[unit]

    def _unit(self, path: Path) -> Path:
        """The outermost package around a file, or else the file."""
        unit = path
        while unit != unit.parent and self.project.is_file(unit.parent / "__init__.py"):
            unit = unit.parent
        return unit

    @cached_property
    def _units(self) -> dict[Path, list[Path]]:
        units = defaultdict(list)
        for path in self.project.files:
            units[self._unit(path)].append(path)
        return units

    def _circle(self, unit: Path) -> set[Path]:
        """A unit, and those that import it directly or through others."""
        if unit not in self._circles:
            circle, pending = {unit}, [unit]
            while pending:
                new = self._importers.get(pending.pop(), set()) - circle
                circle |= new
                pending += new
            self._circles[unit] = circle
        return self._circles[unit]

    @cached_property
    def _importers(self) -> dict[Path, set[Path]]:
        importers = defaultdict(set)
        names = {unit.stem for unit in self._units}
        for unit, paths in self._units.items() if len(self._units) > 1 else ():
            for path in paths:
                for dotted in _imports(self.project.text(path) or ""):
                    if not names.isdisjoint(dotted.split(".")) and (
                        found := resolve_import(self.project, path, dotted)
                    ):
                        importers[self._unit(found)].add(unit)
        return importers


def _import_text(text: str) -> str:
    return " ".join(" ".join(parts) for parts in _IMPORT.findall(text))


def _uses(text: str) -> dict[Use, set[str]]:
    """A name of another file is imported, or taken as an attribute."""
    imports = _import_text(text)
    attributes = set(_FOREIGN_ATTRIBUTE.findall(text))
    foreign = {*WORD.findall(text if "*" in imports else imports), *attributes}
    bases = WORD.findall(" ".join([*_BASES.findall(text), *_RENAMED.findall(imports)]))
    return {"any": foreign, "attribute": attributes, "base": foreign.intersection(bases)}


def takes_attribute(module: Module, node: ast.AST, name: str) -> bool:
    """Whether the code takes this attribute from something other than `self` or torch."""
    assert isinstance(node, ast.stmt | ast.expr)
    start, end = module.code.span(node)
    if name not in _FOREIGN_ATTRIBUTE.findall(module.code.text[start:end] + "\n"):
        return False
    owners = (part.value for part in ast.walk(node) if isinstance(part, ast.Attribute) and part.attr == name)
    return any(getattr(owner, "id", "") != "self" and not module.names.dotted(owner) for owner in owners)


def _imports(text: str) -> set[str]:
    found = set()
    for package, members, modules in _IMPORT.findall(text):
        found.update(re.findall(r"[\w.]+", modules))
        if package:
            prefix = package if package.endswith(".") else f"{package}."
            found.update((package, *(prefix + member for member in WORD.findall(members))))
    return found
