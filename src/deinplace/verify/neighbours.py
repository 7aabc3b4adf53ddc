"""Which files of a project may call into a file, judged by the words of their import statements."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

from deinplace.project import Project

IMPORT = re.compile(r"^[ \t]*(?:from[ \t]+\S+[ \t]+)?import[ \t]+(?:\([^)]*|.*)", re.MULTILINE)
DEFINITION = re.compile(r"^(?:def|class)[ \t]+(\w+)", re.MULTILINE)
WORD = re.compile(r"\w+")
MOST_NEIGHBOURS = 4


class Importers:
    def __init__(self, root: Path) -> None:
        self._by_word: defaultdict[str, set[Path]] = defaultdict(set)
        self._defined: dict[Path, list[str]] = {}
        self._lengths: dict[Path, int] = {}
        for path, text in Project(root).index_texts():
            self._defined[path], self._lengths[path] = DEFINITION.findall(text), len(text)
            # A re-export calls nothing, and a notebook cannot be imported.
            if path.suffix == ".py" and (path.name != "__init__.py" or self._defined[path]):
                for word in WORD.findall(" ".join(IMPORT.findall(text))):
                    self._by_word[word].add(path)

    def near(self, path: Path, texts: Mapping[Path, str]) -> list[Path]:
        """The importers of a file, then theirs."""
        found = [path]
        for current in found:
            if len(found) > MOST_NEIGHBOURS:
                break
            names = DEFINITION.findall(texts[current]) if current in texts else self._defined.get(current, [])
            words = [current.parent.name if current.stem == "__init__" else current.stem, *names]
            importers = {other for word in words for other in self._by_word.get(word, ())}
            visible = [other for other in importers if other not in found and self._sees(other, current)]
            found += sorted(visible, key=lambda other: (other.parent != path.parent, self._lengths[other], other))
        return found[1 : MOST_NEIGHBOURS + 1]

    def _sees(self, importer: Path, path: Path) -> bool:
        """Sibling experiments may each have a `model.py`, and do not import each other's."""
        top = path
        while (top.parent / "__init__.py") in self._defined:
            top = top.parent
        named = (top.name, top.parent.name) if top != path else (top.parent.name,)
        return top.parent in importer.parents or any(importer in self._by_word.get(name, ()) for name in named)
