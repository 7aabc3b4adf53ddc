"""Which files of the project import which, and through which of them a name can travel."""

from __future__ import annotations

import ast
import builtins
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from deinplace.records.lookups import Lookup
from deinplace.symbols import skimming
from deinplace.symbols.concordance import Concordance, File
from deinplace.symbols.modules import Modules
from deinplace.symbols.skimming import Import
from deinplace.syntax.trees import walk

if TYPE_CHECKING:
    from deinplace.project import Project


class ImportGraph:
    def __init__(self, project: Project, concordance: Concordance | None = None) -> None:
        self._project, self._concordance = project, concordance or Concordance(project, Modules(project))
        self.unit = cache(self._unit)
        self.circle = cache(self._circle)
        self._resolved = cache(self._resolve)
        self._anywhere = cache(self._only_file_named)
        self._search_path = cache(self._folders_to_search)
        self._top_level = cache(lambda path: frozenset(_top_level_names(self._concordance.file(path))))
        self._assigned = cache(self._assigned_names)
        self._extends_path = cache(self._uses_sys_path)
        self._sources = cache(self._sources_by_name)

    def resolve(self, importer: Path, dotted: str) -> Path | None:
        """Returns the module's file. The importer's own package or folder is searched first, then those above it.

        A file that changes `sys.path` may mean any module, if no other has that name.
        """
        found = self._resolved(importer.parent, dotted)
        return self._anywhere(dotted) if found is None and self._extends_path(importer) else found

    def may_define(self, path: Path, name: str) -> bool:
        """Spares a star import's module the parse. A package may star-import hundreds."""
        names = self._top_level(path)
        if name in names or ("*" in names and not hasattr(builtins, name)):
            return True
        self._concordance.note(Lookup(_top_level_names, name, path=path))
        self._concordance.note(Lookup(_top_level_names, "*", path=path))
        return False

    def may_take(self, user: Path, name: str, origin: Path) -> bool:
        """Whether a file imports the `name` of `origin`, directly or from files that pass it on."""
        pending, seen = [(user, name)], {(user, name)}
        while pending:
            path, local = pending.pop()
            sources = self._sources(path)
            self._concordance.note_outline(path)
            for source, theirs in (*sources.get(local, ()), *((star, local) for star, _ in sources.get("*", ()))):
                self._concordance.note_outline(source)
                if source == origin or theirs in self._assigned(source):  # as in `Base = layers.Base`
                    return True
                if (source, theirs) not in seen:
                    seen.add((source, theirs))
                    pending.append((source, theirs))
        return False

    def may_reach(self, user: Path, origin: Path) -> bool:
        """Whether a file imports, as a module, `origin` or a package above it."""
        self._concordance.note_outline(user)
        names = {origin.stem, *(folder.name for folder in origin.parents)}
        return any(each.name.rpartition(".")[2] in names for each in self.imports(user))

    def has_folder(self, name: str) -> bool:
        return name in self._folder_names

    @cached_property
    def units(self) -> dict[Path, list[Path]]:
        """The files of each unit."""
        units = defaultdict(list)
        for path in self._project.files:
            units[self.unit(path)].append(path)
        return units

    def imports(self, path: Path) -> list[Import]:
        return self._concordance.file(path).imports

    def _uses_sys_path(self, path: Path) -> bool:
        code = self._project.code(path) if "sys.path" in self._concordance.file(path).text else None
        found = (node for node in walk(code.tree) if isinstance(node, ast.Attribute)) if code else ()
        return any(node.attr == "path" and getattr(node.value, "id", "") == "sys" for node in found)

    def _unit(self, path: Path) -> Path:
        """Returns the outermost package around a file, or else the file."""
        is_inside = path != path.parent and self._project.is_file(path.parent / "__init__.py")
        return self.unit(path.parent) if is_inside else path

    def _circle(self, unit: Path) -> set[Path]:
        """Returns a unit, and those that import it directly or through others."""
        circle, pending = {unit}, [unit]
        while pending:
            new = self.importers.get(pending.pop(), set()) - circle
            circle |= new
            pending += new
        return circle

    def _resolve(self, own: Path, dotted: str) -> Path | None:
        name = dotted.lstrip(".")
        level = len(dotted) - len(name)
        for folder in [own, *own.parents][level - 1 : level] if level else self._search_path(own):
            stem = folder.joinpath(*name.split("."))
            for path in (stem / "__init__.py", stem.with_name(f"{stem.name}.py")) if name else (stem / "__init__.py",):
                if self._project.is_file(path):
                    return path
        return None

    def _folders_to_search(self, own: Path) -> list[Path]:
        root = self._project.root
        inside = [folder for folder in (own, *own.parents) if folder.is_relative_to(root)]
        packages = [folder for folder in inside if self._project.is_file(folder / "__init__.py")]
        plain = [folder for folder in inside if folder not in packages]
        # Last come a script inside a package, and Python 2's implicit relative import.
        return [*plain, root.parent if root in packages else root / "src", *packages]

    def _assigned_names(self, path: Path) -> frozenset[str]:
        return frozenset(skimming.assigned_names(self._concordance.file(path).text))

    def _only_file_named(self, dotted: str) -> Path | None:
        ending = tuple(dotted.split("."))
        found = [path for path in self._project.files if path.with_suffix("").parts[-len(ending) :] == ending]
        return found[0] if len(found) == 1 else None

    def _sources_by_name(self, path: Path) -> dict[str, list[tuple[Path, str]]]:
        sources = defaultdict(list)
        for package, name, alias in self.imports(path):
            if package and (source := self.resolve(path, package)):
                for local in {name, alias or name}:
                    sources[local].append((source, name))
        return sources

    @cached_property
    def _folder_names(self) -> frozenset[str]:
        root = self._project.root
        folders = {path.parent for path in self._project.files}
        return frozenset(part for each in folders if each.is_relative_to(root) for part in each.relative_to(root).parts)

    @cached_property
    def importers(self) -> dict[Path, set[Path]]:
        """The units that import each unit."""
        importers = defaultdict(set)
        for unit, paths in self.units.items() if len(self.units) > 1 else ():
            for found in (found for path in paths for found in self._imported_files(path)):
                importers[self.unit(found)].add(unit)
        return importers

    def _imported_files(self, path: Path) -> Iterator[Path]:
        for dotted in {dotted for each in self.imports(path) for dotted in (each.package, each.dotted)} - {""}:
            may_be_ours = dotted[0] == "." or not self._unit_names.isdisjoint(dotted.split("."))
            if (may_be_ours or self._extends_path(path)) and (found := self.resolve(path, dotted)):
                yield found

    @cached_property
    def _unit_names(self) -> frozenset[str]:
        return frozenset(unit.stem for unit in self.units)


def _top_level_names(file: File) -> list[str]:
    bound = (name for each in file.imports for name in (each.alias, *each.name.split(".")))
    return [*skimming.defined_names(file.text), *bound]
