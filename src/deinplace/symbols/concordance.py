"""Which files of a project hold a word, and a record of who asked. The cache goes by that record."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

from deinplace.project import Project
from deinplace.records.lookups import Lookup, Sources
from deinplace.symbols import skimming
from deinplace.symbols.definitions import Module
from deinplace.symbols.modules import Modules

FOUND = "found"
"""The one word of a topic that only says whether a file has something."""


class Read(NamedTuple):
    """A file that a result rests on."""

    path: Path
    tag: None = None  # as a tuple of one field, it could equal another note


class File:
    def __init__(self, path: Path, text: str | None, parse: Callable[[], Module | None]) -> None:
        self.path, self.text, self.is_readable, self.parse = path, text or "", text is not None, parse

    @cached_property
    def imports(self) -> list[skimming.Import]:
        return skimming.imports(self.text)


Topic = Callable[[File], Iterable[str]]


def words(file: File) -> Iterable[str]:
    return skimming.words(file.text)


class Concordance:
    def __init__(self, project: Project, modules: Modules) -> None:
        self._project, self._modules = project, modules
        self.note: Callable[[Hashable], None] = lambda item: None
        """Is told of each `Lookup` and each `Read`."""
        self.standing: set[Hashable] = set()
        """What the answers rest on that are kept for all files."""
        self.file = cache(self._file)
        self._indexed = cache(self._index)
        self._matching = cache(self._search)

    def files(self, topic: Topic | None, word: str) -> list[Path]:
        """Returns the files that have a word on some topic, or whose text matches a pattern."""
        self.note(Lookup(topic, word))
        return self._holders(topic, word)

    def files_until_found(self, word: str) -> Iterator[Path]:
        """Yields the files that hold a word. Whoever stops early does not depend on the others."""
        yield from self._holders(words, word)
        self.note(Lookup(words, word))

    def module(self, path: Path, judged: Module | None = None) -> Module | None:
        """Returns a file's module, or None if it does not parse. The `judged` one stands for its own file."""
        self.note(Read(path))
        return self._modules.get(path, judged)

    def answers(self, path: Path) -> Callable[[Lookup], bool]:
        """Returns a test of whether a lookup would find a file."""
        file = self.file(path)
        found = cache(lambda topic: frozenset(topic(file)))
        return lambda each: each.word in found(each.topic) if each.topic else bool(re.search(each.word, file.text))

    @contextmanager
    def noting(self, note: Callable[[Hashable], None]) -> Iterator[None]:
        earlier, self.note = self.note, note
        try:
            yield
        finally:
            self.note = earlier

    @contextmanager
    def recording(self) -> Iterator[Sources]:
        """Gives what a block has read and looked up, once it ends."""
        notes: set[Hashable] = set()
        sources = Sources()
        with self.noting(notes.add):
            yield sources
        for note in notes | self.standing:
            if isinstance(note, Lookup):
                sources.lookups.add(note)
            elif isinstance(note, Read):
                sources.files.add(note.path)

    def _holders(self, topic: Topic | None, word: str) -> list[Path]:
        return self._indexed(topic).get(word, []) if topic else self._matching(word)

    def _file(self, path: Path) -> File:
        return File(path, self._project.text(path), partial(self._modules.get, path))

    def _index(self, topic: Topic) -> dict[str, list[Path]]:
        found = defaultdict(list)
        for path in self._project.files:
            for word in set(topic(self.file(path))):
                found[word].append(path)
        return found

    def _search(self, pattern: str) -> list[Path]:
        search = re.compile(pattern).search
        return [path for path in self._project.files if search(self.file(path).text)]
