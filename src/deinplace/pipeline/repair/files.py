"""The files that a repair may edit, and their versions that are not saved yet."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path

from deinplace.pipeline.draft import UncompilableError, recompiled
from deinplace.pipeline.rules import RULES
from deinplace.project import interruptions
from deinplace.project.config import project_settings
from deinplace.project.discovery import matcher
from deinplace.project.errors import InputError
from deinplace.project.project import decode
from deinplace.project.roots import INSTALLED, find_root
from deinplace.project.source import parse, split_lines
from deinplace.project.suppression import Suppressions
from deinplace.project.writing import replace_together
from deinplace.records.results import FileChange, FileResult
from deinplace.syntax.code import Code
from deinplace.transforms.cst.base import UnprintableError
from deinplace.transforms.editing.edits import Edit
from deinplace.transforms.editing.rendering import render
from deinplace.transforms.editing.scene import Cure

Sources = Mapping[Path, bytes]
"""The edited files, by their real paths."""
_RULE = "saved-tensor"
"""The name by which comments and settings turn the repairs off."""


class Files:
    def __init__(self, script: Path, started: int, unsaved: Sources | None = None, *, alone: bool = False) -> None:
        """`started` is the time, in nanoseconds, at which the first run began.

        `unsaved` stands for files that are not on disk. With `alone`, the program uses no other file of its project.
        """
        self.unsaved, self.alone = unsaved or {}, alone
        self.root = find_root(script.resolve())
        self._roots = {self.root, find_root(Path.cwd().resolve())}
        self._started = started
        self.saved = cache(self._read)

    def is_editable(self, path: Path) -> bool:
        """Whether a file belongs to the script's project or to that of the working folder, and is not excluded."""
        if path not in self.unsaved and not (
            any(map(path.is_relative_to, self._roots)) and path.is_file() and set(path.parts).isdisjoint(INSTALLED)
        ):
            return False
        return not matcher(find_root(path), project_settings(path, RULES).exclude)(path)

    def code(self, sources: Sources, path: Path) -> Code | None:
        return parse(path, decode(path, self.data(sources, path))) if self.is_editable(path) else None

    def data(self, sources: Sources, path: Path) -> bytes:
        return sources[path] if path in sources else self.saved(path)

    def cured(self, sources: Sources, cures: Iterable[Cure]) -> Sources | None:
        """Returns the sources after some cures, or None if those clash, cannot be printed or are turned off."""
        cures, edited = list(cures), dict(sources)
        for file in {file for cure in cures for file, _ in cure.changes}:
            path = file.code.path
            changes = tuple(change for cure in cures for owner, change in cure.changes if owner is file)
            imports = tuple(statement for cure in cures for owner, statement in cure.imports if owner is file)
            source = decode(path, self.data(sources, path))
            comments = Suppressions(source, RULES)
            spans = [(file.code.line_at(each.at.start), file.code.line_at(each.at.end - 1)) for each in changes]
            is_ignored = any(comments.covers(_RULE, line) for first, last in spans for line in range(first, last + 1))
            if is_ignored or not project_settings(path, RULES).wants(_RULE):
                return None
            try:
                splices = render(file.code, [Edit(path, changes, "safe", imports=imports)])
                if not all(map(source.can_edit, splices)):
                    return None
                edited[path] = recompiled(file.code, source, splices).data
            except (UnprintableError, UncompilableError):
                return None
        return edited

    def moved(self, old: Sources, new: Sources, path: Path, line: int) -> int | None:
        """Returns the line that a line has become, or None if nothing like it is left."""
        if old.get(path) == new.get(path):
            return line
        texts = (decode(path, self.data(each, path)).text for each in (old, new))
        before, after = ([text.strip() for text in split_lines(whole)] for whole in texts)
        changed = set(range(len(after)))
        for start, new_start, size in difflib.SequenceMatcher(
            None, before, after, autojunk=False
        ).get_matching_blocks():
            if start < line <= start + size:
                return line - start + new_start
            changed -= set(range(new_start, new_start + size))
        likeness = {n + 1: difflib.SequenceMatcher(None, before[line - 1], after[n]).ratio() for n in sorted(changed)}
        return max(likeness, key=likeness.__getitem__, default=None)

    def changes(self, old: Sources, new: Sources) -> dict[Path, FileChange]:
        pairs = {path: FileChange(self.data(old, path), new[path]) for path in sorted(new)}
        return {path: change for path, change in pairs.items() if change.old != change.new}

    def _read(self, path: Path) -> bytes:
        if path in self.unsaved:
            return self.unsaved[path]
        if path.stat().st_ctime_ns >= self._started:
            raise InputError(f"{path}: the file changed on disk during the run; run again")
        return path.read_bytes()


def as_results(changes: Mapping[Path, FileChange]) -> list[FileResult]:
    return [FileResult(path, change=change) for path, change in changes.items()]


def save(changes: Mapping[Path, FileChange]) -> None:
    """Writes all of the changes or none, even if a signal comes. Raises `InputError`."""
    with interruptions.postponed():
        replace_together(changes)
