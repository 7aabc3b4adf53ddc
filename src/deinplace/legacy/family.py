"""The files of a project as relatives: who imports whom, and the era that each belongs to."""

from __future__ import annotations

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from deinplace.legacy.kept_dimensions import Reduction, kept_reductions
from deinplace.legacy.python2 import cure_async, cure_syntax, needs_python_2
from deinplace.legacy.python2.dating import Python2, dated
from deinplace.legacy.signs import MIGRATED, Sign, latest_sign
from deinplace.project.errors import InputError
from deinplace.project.source import parsing
from deinplace.symbols.importing import ImportGraph
from deinplace.syntax.code import Code
from deinplace.syntax.trees import statements

if TYPE_CHECKING:
    from deinplace.project import Project

Era = Literal["0.3", "0.4", "undated", "modern", "migrated"]
OLD_ERAS = ("0.3", "0.4", "undated")
_SINCE_02 = re.compile(
    r"keepdim|retain_graph|create_graph|torch\.matmul|autograd\.grad|lr_scheduler|[sS]oftmax\(.*dim="
)
_TRUE_DIVISION = re.compile(r"from __future__ import (\([^)]*|.*)\bdivision\b")


Release = tuple[int, int]


def release_of(version: str) -> Release:
    match = re.fullmatch(r"(\d+)\.(\d+)(\.\w+)*", version)
    if not match or (release := (int(match[1]), int(match[2]))) < (0, 1):
        raise InputError(f"{version!r} is not a PyTorch version, such as 0.1.12, 0.3 or 0.4.1")
    return release


def _era_of(release: Release) -> Era:
    return "0.3" if release < (0, 4) else "0.4" if release < (1, 2) else "modern"


class Family:
    """Dates the files of a project, and follows the imports between them."""

    def __init__(self, project: Project, release: Release | None, given: Code | None = None) -> None:
        """`release` overrides dating, and `given` stands in for the project's copy of that file."""
        self.project = project
        self._release = release
        self._era = release and _era_of(release)
        self._pythons: dict[Path, Python2] = {}
        self._reductions: dict[Path, list[Reduction]] = {}
        self._codes: dict[Path, Code | None] = {given.path: given} if given else {}
        self._signs: dict[Path, Sign] = {}
        self._graph = ImportGraph(project)
        self._eras: dict[Path, Era] = {}

    def code(self, path: Path) -> Code | None:
        """Returns a file's code, with old syntax cured. It is always the same tree, since facts are kept by node."""
        if path not in self._codes:
            code = self.project.code(path)
            if (text := self.project.text(path)) and (cured := cure_syntax(text)) != text:
                try:
                    with parsing(cured):
                        code = Code.parse(path, cured)
                except (SyntaxError, ValueError, RecursionError):
                    code = None
            self._codes[path] = code
        return self._codes[path]

    def era(self, path: Path) -> Era:
        if path not in self._eras:
            self._eras[path] = self._date(path)
        return self._eras[path]

    def python_2(self, path: Path) -> Python2:
        """Tells whether a file ran on Python 2."""
        if path not in self._pythons and (self.era(path) != "modern" or needs_python_2(self.project.text(path) or "")):
            codes = {each: code for each in self.component(path) if (code := self.code(each))}
            imports = {each: {target for target, _ in self.imports(each)} for each in codes}
            needs = {each: {target for target, _ in self.imports(each, only_outermost=True)} for each in codes}
            converted = [each for each in codes if (text := self.project.text(each)) and needs_python_2(text)]
            for each, answer in dated(codes, imports, needs, converted).items():
                is_ported = self.era(each) not in OLD_ERAS and each not in converted
                if not (is_ported and self.era(each) == "modern"):
                    self._pythons[each] = "perhaps" if is_ported and answer == "surely" else answer
        return self._pythons.get(path, "no")

    def floors_quotients(self, path: Path) -> bool:
        """Whether `/` of two ints surely gave an int in a file."""
        code = self.code(path)
        return bool(code and self.python_2(path) == "surely" and not _TRUE_DIVISION.search(code.text))

    def reductions(self, path: Path) -> list[Reduction]:
        """Returns the reductions whose use needs a kept dimension, unless the file shows that it is later than 0.1."""
        if path not in self._reductions:
            code = self.code(path)
            may_be_that_old = code and self.era(path) in ("0.3", "undated") and "keepdim" not in code.text
            self._reductions[path] = kept_reductions(code) if code and may_be_that_old else []
        return self._reductions[path]

    def before_broadcasting(self, path: Path) -> bool:
        """Whether a file was written for PyTorch 0.1. A sign of that counts for its relatives, if none is later."""
        if self.era(path) not in ("0.3", "undated") or self._release == (0, 1):
            return self.era(path) == "0.3"
        relatives = self.component(path)
        if any(_SINCE_02.search(code.text) for code in filter(None, map(self.code, relatives))):
            relatives = frozenset({path})
        return any(reduction.dates for each in relatives for reduction in self.reductions(each))

    def component(self, path: Path) -> frozenset[Path]:
        """Returns the files that imports connect to this one, in either direction."""
        found, pending = {path}, [path]
        while pending:
            new = self._neighbours[pending.pop()] - found
            found |= new
            pending += new
        return frozenset(found)

    def imports(self, path: Path, *, only_outermost: bool = False) -> Iterator[tuple[Path, str]]:
        """Yields each project file that this one imports, with the name taken from it, if any."""
        code = self.code(path)
        body = code.tree.body if code else []
        for node in body if only_outermost else statements(body, nested=True):
            wanted: list[tuple[str, str]] = []
            if isinstance(node, ast.Import):
                wanted = [(alias.name, "") for alias in node.names]
            elif isinstance(node, ast.ImportFrom):
                module = "." * node.level + (node.module or "")
                prefix = f"{module}." if node.module else module
                wanted = [pair for alias in node.names for pair in ((module, alias.name), (prefix + alias.name, ""))]
            for dotted, name in wanted:
                if target := self.resolve(path, dotted):
                    yield target, name

    def resolve(self, importer: Path, dotted: str) -> Path | None:
        if dotted.partition(".")[0] in ("torch", "numpy"):
            return None
        target = self._graph.resolve(importer, dotted)
        return None if target == importer and not dotted.startswith(".") else target

    def names_taken_from(self, path: Path) -> set[str]:
        return {name for other in self._neighbours[path] for target, name in self.imports(other) if target == path}

    @cached_property
    def _neighbours(self) -> dict[Path, set[Path]]:
        neighbours: dict[Path, set[Path]] = defaultdict(set)
        for path in self.project.files:
            for target, _ in self.imports(path):
                neighbours[path].add(target)
                neighbours[target].add(path)
        return neighbours

    @cached_property
    def _folders(self) -> dict[Path, set[Path]]:
        """The files in and below each folder."""
        folders: dict[Path, set[Path]] = defaultdict(set)
        for path in self.project.files:
            for folder in path.parents:
                folders[folder].add(path)
        return folders

    def _date(self, path: Path) -> Era:
        if (code := self.code(path)) is None:
            return "modern"
        if MIGRATED.search(code.text):
            return "migrated"
        sign = self._sign(path)
        if sign is Sign.MODERN:
            return "modern"
        if self._era:
            return self._era
        if sign is Sign.BEFORE_04:
            return "0.3"
        for circle in self._circles(path):
            if era := self._era_among(circle, sign):
                return era
        habits = any(self._sign(other) is Sign.HABIT for other in self.project.files)
        if sign is Sign.SINCE_04:
            return "0.4" if habits or "Variable" in code.text else "undated"
        return "0.3" if habits or sign is Sign.HABIT else "undated"

    def _circles(self, path: Path) -> Iterator[set[Path]]:
        """Yields a file's relatives in widening circles, nearest first."""
        for folder in path.parents:
            yield (self._folders[folder] | self._neighbours[path]) - {path}
            if folder == self.project.root:
                return

    def _era_among(self, relatives: set[Path], own: Sign) -> Era | None:
        votes = Counter(map(self._sign, relatives))
        old, middle, modern = votes[Sign.BEFORE_04], votes[Sign.SINCE_04], votes[Sign.MODERN]
        if modern and modern >= old:
            return "undated" if own is Sign.HABIT else "modern"
        if old:
            return "0.4" if own is Sign.SINCE_04 or middle > old else "0.3"
        if middle and own is not Sign.SINCE_04:
            # These relatives say "0.4 or later", and so share whatever is decided for them.
            era = self.era(min(other for other in relatives if self._sign(other) is Sign.SINCE_04))
            return "0.4" if era == "migrated" else era
        return None

    def _sign(self, path: Path) -> Sign:
        """Returns the latest sign in a file. A migrated file gives that of the era which it came from."""
        if path not in self._signs:
            code = self.code(path)
            if code and (migrated := MIGRATED.search(code.text)):
                sign = {"0.3": Sign.BEFORE_04, "0.4": Sign.SINCE_04}.get(migrated[1], Sign.NONE)
            else:
                sign = latest_sign(code) if code else Sign.NONE
                if code and (text := self.project.text(path)) and cure_async(text) != text:
                    sign = max(sign, Sign.BEFORE_04)
            self._signs[path] = sign
        return self._signs[path]
