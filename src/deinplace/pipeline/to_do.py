"""Carries a file's to-do list, which stands in its comments, from one version of it to the next."""

from __future__ import annotations

from collections.abc import Sequence

from deinplace.legacy.notes import ToDo, followed, noting
from deinplace.project.project import decode
from deinplace.project.source import Source, parse
from deinplace.syntax.code import Code


def with_notes(to_do: Sequence[ToDo], before: Code, edited: Source) -> Source:
    """Returns an edited file with a comment for each entry, whose site is one of `before`, and with no others."""
    if not to_do and "# deinplace: to " not in edited.text:
        return edited
    after = parse(before.path, edited)
    splices = list(filter(edited.can_edit, noting(after, followed(to_do, before, after))))
    return decode(before.path, edited.rewritten(splices))
