"""Who may use each name of a project, going by the words of its files."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from deinplace.symbols import skimming
from deinplace.symbols.concordance import Concordance, File, Topic
from deinplace.symbols.importing import ImportGraph
from deinplace.symbols.modules import Modules
from deinplace.symbols.surroundings import Surroundings, taken_attributes

if TYPE_CHECKING:
    from deinplace.project import Project

Relation = Literal["any", "import", "base", "attribute"]
"""`any` is an import, or an attribute of any object. `import` includes an attribute of an imported module."""


class Index:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.modules = Modules(project)
        self.concordance = Concordance(project, self.modules)
        self.graph = ImportGraph(project, self.concordance)
        self.surroundings = Surroundings(project, self.graph, self.concordance)

    def users(self, path: Path, name: str, use: Relation) -> list[Path]:
        """Returns the files that may use a name which `path` defines, that file included."""
        graph, found = self.graph, {path}
        bases = {path, *self._mentioning(path, name, _bases)} if use == "base" else None
        takers = (user for user in self._mentioning(path, name, taken_attributes) if bases is None or user in bases)
        found.update(user for user in takers if use != "import" or graph.may_reach(user, path))
        if use != "attribute":
            importers = (user for user in self._mentioning(path, name, _imported) if bases is None or user in bases)
            found.update(user for user in importers if graph.may_take(user, name, path))
        return sorted(found)

    def _mentioning(self, path: Path, name: str, topic: Topic) -> list[Path]:
        units = self.graph.circle(self.graph.unit(path))
        return [user for user in self.concordance.files(topic, name) if self.graph.unit(user) in units]


def _imported(file: File) -> Iterable[str]:
    names = [each.name for each in file.imports]
    return skimming.words(file.text) if "*" in names else names


def _bases(file: File) -> Iterable[str]:
    return [*skimming.base_classes(file.text), *(each.name for each in file.imports if each.alias)]
