"""Dates each file and runs the rules on it."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from deinplace.legacy.family import OLD_ERAS, Family, release_of
from deinplace.syntax.code import Code, Positioned
from deinplace.syntax.layout import Layout
from deinplace.transforms.editing.edits import Edit, Proposal

if TYPE_CHECKING:
    from deinplace.legacy.inference.facts import InferredFacts
    from deinplace.legacy.notes import ToDo
    from deinplace.project import Project


class Migrator:
    """Proposes the edits that migrate each file, from facts inferred once for connected files."""

    def __init__(self, project: Project, from_version: str | None = None) -> None:
        """`project` still has its old syntax, which dates it. Raises `InputError`."""
        self._project = project
        self._release = release_of(from_version) if from_version else None
        self._family = Family(project, self._release)
        self._facts: dict[tuple[Family, Path], InferredFacts] = {}

    def era(self, code: Code) -> str:
        """Returns `0.3`, `0.4`, `modern`, `undated`, or `migrated` by an earlier run."""
        return self._family_of(code).era(code.path)

    def propose(self, code: Code) -> list[Proposal]:
        # Every plain run imports this module, and few need the rules.
        from deinplace.legacy.catalog import DATED, OF_PYTHON_2, TIMELESS
        from deinplace.legacy.inference.driver import infer
        from deinplace.legacy.inference.facts import InferredFacts
        from deinplace.legacy.old_file import OldFile
        from deinplace.legacy.proposals import proposals

        family = self._family_of(code)
        if family.era(code.path) not in OLD_ERAS:
            facts = InferredFacts()
        elif (family, code.path) in self._facts:
            facts = self._facts[family, code.path]
        else:
            component = family.component(code.path)
            facts = infer(family, component)
            self._facts |= {(family, path): facts for path in component}
        file = OldFile(family.code(code.path) or code, family, facts)
        dated = DATED if file.era in OLD_ERAS else OF_PYTHON_2 if file.python_2 == "surely" else ()
        return proposals(file, [*TIMELESS, *dated])

    def marking(self, code: Code) -> Edit | None:
        """Returns the edit that only marks a file as migrated, if its era is known and it has no mark yet."""
        from deinplace.legacy.proposals import marking

        era = self.era(code)
        return Edit(code.path, (marking(code, era),), "safe") if era in ("0.3", "0.4") else None

    def to_do(self, code: Code, left: Iterable[Proposal]) -> list[ToDo]:
        """Returns a file's to-do list: the entries of its comments, and the proposals that are left without an edit."""
        from deinplace.legacy.notes import ToDo, open_notes

        layout, entries = Layout(code), {(entry.rule, entry.node): entry for entry in open_notes(code)}
        nodes = [node for node in ast.walk(code.tree) if isinstance(node, Positioned)]
        for proposal in left:
            here = [node for node in nodes if (node.lineno, code.column(node)) == (proposal.line, proposal.column)]
            message = proposal.message.sentence(code.path)
            node = next((node for node in reversed(here) if message.startswith(layout.quote(node))), here[0])
            says = " ".join(message.removeprefix(layout.quote(node)).split())
            reason = "; ".join(reason.sentence(code.path) for reason in proposal.reasons)
            entries[proposal.rule, node] = ToDo(proposal.rule, node, says, reason, proposal.likely_error)
        return list(entries.values())

    def _family_of(self, code: Code) -> Family:
        known = self._family.code(code.path)
        return self._family if known and known.text == code.text else Family(self._project, self._release, code)
