"""Which files of a project hold a word, and a record of who asked. The cache goes by that record."""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, cached_property, partial
from pathlib import Path
from typing import NamedTuple

from deinplace.project import Project
from deinplace.project.shelf import Shelf
from deinplace.records.lookups import Lookup, Sources
from deinplace.symbols import skimming
from deinplace.symbols.definitions import Module
from deinplace.symbols.modules import Modules
from deinplace.syntax.words import Use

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

    @cached_property
    def digest(self) -> bytes:
        return hashlib.sha256(self.text.encode(errors="surrogatepass")).digest() if self.is_readable else b""

    def uses(self, word: str) -> list[Use]:
        module = self.parse()
        return module.uses(word) if module else []

    def matches(self, *patterns: str) -> bool:
        """Each pattern is sought alone, since one that starts with plain text is many times quicker to find."""
        return any(re.search(pattern, self.text) for pattern in patterns)


Topic = Callable[[File], Iterable[str]]
"""A top-level function whose answer follows from the file's text alone."""
Test = Callable[[File, str], bool]
"""The same, for a file and a word."""


def outline(file: File) -> tuple[str]:
    """Returns one word, which stands for all that a file imports and assigns at its top level."""
    found = file.imports, skimming.assigned_names(file.text), "sys.path" in file.text and file.digest
    return (hashlib.sha256(ascii(found).encode()).hexdigest()[:24],)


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
        self._passes = cache(lambda test, path, word: test(self.file(path), word))
        self._asked = cache(lambda topic, word: Lookup(topic, word, frozenset(self.unnoted(topic, word))))
        self._outline = cache(lambda path: Lookup(outline, *outline(self.file(path)), frozenset({path}), None, path))

    def files(self, topic: Topic, word: str) -> list[Path]:
        """Returns the files that have a word on some topic."""
        self.note(self._asked(topic, word))
        return self.unnoted(topic, word)

    def unnoted(self, topic: Topic, word: str) -> list[Path]:
        """Returns the same files, to a caller that says itself what its answer rests on."""
        return self._indexed(topic).get(word, [])

    def passing(self, topic: Topic, word: str, test: Test, among: Callable[[Path], bool]) -> list[Path]:
        """Returns those files that also pass a test. Any change that leaves its outcome alone spares the result."""
        found = [path for path in self.unnoted(topic, word) if among(path) and self._passes(test, path, word)]
        self.note(Lookup(topic, word, frozenset(found), test))
        return found

    def note_outline(self, path: Path) -> None:
        """Notes that a result rests on what a file imports and assigns at its top level, and on no more of it."""
        self.note(self._outline(path))

    def module(self, path: Path, judged: Module | None = None) -> Module | None:
        """Returns a file's module, or None if it does not parse. The `judged` one stands for its own file."""
        self.note(Read(path))
        return self._modules.get(path, judged)

    def unnoted_module(self, path: Path, judged: Module) -> Module | None:
        return self._modules.get(path, judged)

    def answers_otherwise(self, path: Path) -> Callable[[Lookup], bool]:
        """Returns a test of whether a file would now give a lookup another answer than it did."""
        file = self.file(path)
        found = cache(lambda topic: frozenset(topic(file)))

        def answer(each: Lookup) -> bool:
            return each.word in found(each.topic) and (each.test is None or each.test(file, each.word))

        return lambda each: each.path in (None, path) and answer(each) != (path in each.holders)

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

    def _file(self, path: Path) -> File:
        return File(path, self._project.text(path), partial(self._modules.borrow, path))

    def _index(self, topic: Topic) -> dict[str, list[Path]]:
        files, shelf = [self.file(path) for path in self._project.files], self._project.shelf
        found = defaultdict(list)
        for file, held in zip(files, self._shelved(shelf, topic, files) if shelf else map(topic, files), strict=True):
            for word in set(held):
                found[word].append(file.path)
        return found

    def _shelved(self, shelf: Shelf, topic: Topic, files: list[File]) -> list[Iterable[str]]:
        """Returns each file's words on a topic, and works out only those of texts that no earlier run has met."""
        name = f"{topic.__module__}.{topic.__name__}.words"
        known: dict[bytes, set[str]] = shelf.get(name) or {}
        held = {file.digest: known[file.digest] if file.digest in known else set(topic(file)) for file in files}
        if held.keys() != known.keys() and self._project.was_read_steadily:
            shelf.put(name, held)
        return [held[file.digest] for file in files]
