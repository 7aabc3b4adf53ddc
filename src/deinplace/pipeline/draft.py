"""One file with its proposals, and the findings and new bytes that decisions turn them into."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from difflib import unified_diff
from itertools import islice
from pathlib import Path

from deinplace.pipeline.decision import Decision
from deinplace.pipeline.rules import RULES
from deinplace.project import Project
from deinplace.project.config import Settings
from deinplace.project.errors import TOO_DEEP, InputError
from deinplace.project.notebook import is_notebook
from deinplace.project.project import decode
from deinplace.project.source import Source, parsing, split_lines
from deinplace.project.suppression import Suppressions
from deinplace.records import Proposal, Splice
from deinplace.results import Finding, Replacement
from deinplace.sourcecode import Code, apply

# libcst's parser crashes the process at about 7,000 terms, even in a chain that `ast` keeps flat.
_MAX_BOOLEAN_TERMS = 1000


class Draft:
    def __init__(
        self, project: Project, path: Path, settings: Settings, propose: Callable[[Code], Iterable[Proposal]]
    ) -> None:
        self.source = project.source(path)
        self.code = project.parsed(path, self.source)
        self._suppressions = Suppressions(self.source, RULES)
        self.proposals = [
            self._restricted(proposal)
            for proposal in propose(self.code)
            if settings.wants(proposal.rule) and not self._suppressions.covers(proposal.rule, proposal.line)
        ]

    def finding(self, decision: Decision, *, fixed: bool, with_replacements: bool) -> Finding:
        proposal, edit, verdict = decision.proposal, decision.edit, decision.verdict
        weighed = edit or decision.refused
        place = self.source.place(proposal.line)
        flat = self.code.splices_for([edit]) if edit and with_replacements else []
        return Finding(
            proposal.rule,
            proposal.path,
            place.line,
            proposal.column,
            self._in_cells(proposal.message),
            static=weighed.static if weighed else proposal.static,
            cell=place.cell,
            likely_error=decision.likely_error,
            fixable=edit is not None,
            fixed=fixed and edit is not None,
            run=verdict.run if verdict else "not-run",
            evidence=verdict.detail if verdict else "",
            reason="" if edit else self._in_cells("; ".join(filter(None, [decision.reason, proposal.reason]))),
            replacements=tuple(map(self._replacement, flat)),
            diff=self._diff(flat) if flat else (),
            stops_mutating=edit.stops_mutating if edit else (),
            missing_imports=verdict.missing_imports if verdict else (),
        )

    def rewritten(self, flat: Sequence[Splice]) -> Source:
        """The file after the splices, read again and compiled."""
        if not flat:
            return self.source
        data = self.source.rewritten(flat)
        edited = decode(self.code.path, data)
        complaint = _compile(edited.text)
        # A notebook may hold what no module can, such as a late `from __future__`.
        if complaint and (complaint != _compile(self.code.text)):
            raise InputError(f"internal error, please report it: the edited code does not compile ({complaint})")
        return edited

    def _restricted(self, proposal: Proposal) -> Proposal:
        """Without the candidates that touch a suppressed statement or a notebook's magic, or that span cells."""
        candidates = tuple(
            edit for edit in proposal.candidates if all(self._allows(proposal.rule, each) for each in edit.splices)
        )
        if candidates or not proposal.candidates:
            return replace(proposal, candidates=candidates)
        reason = "the edit would span cells, or touch a magic or an ignored statement"
        return replace(proposal, candidates=(), static=proposal.candidates[0].static, reason=reason)

    def _allows(self, rule: str, splice: Splice) -> bool:
        if callable(splice.replacement) and splice.end - splice.start > _MAX_BOOLEAN_TERMS:
            terms = re.findall(r"\b(?:and|or)\b", self.code.text[splice.start : splice.end])
            if len(terms) > _MAX_BOOLEAN_TERMS:
                raise InputError(TOO_DEEP)
        return self.source.can_edit(splice) and not self._suppressions.covers(rule, self.code.line_at(splice.start))

    def _in_cells(self, message: str) -> str:
        """Rewords "line 13" for a notebook. Quoted code is left alone."""
        if not is_notebook(self.code.path):
            return message
        return re.sub(
            r"`[^`]*`|\bline (\d+)\b",
            lambda match: str(self.source.place(int(match[1]))) if match[1] else match[0],
            message,
        )

    def _replacement(self, splice: Splice) -> Replacement:
        old = self.code.text[splice.start : splice.end]
        return Replacement(*self._position(splice.start), *self._position(splice.end), old, str(splice.replacement))

    def _diff(self, flat: Sequence[Splice]) -> tuple[str, ...]:
        text, starts = self.code.text, self.code.line_starts
        start, last = starts[self.code.line_at(flat[0].start) - 1], self.code.line_at(flat[-1].end)
        end = starts[last] if last < len(starts) else len(text)
        old, new = split_lines(text[start:end]), split_lines(apply(text, flat, start, end))
        hunks = islice(unified_diff(old, new, n=0), 2, None)
        return tuple(line.rstrip("\r\n") for line in hunks if not line.startswith("@"))

    def _position(self, offset: int) -> tuple[int, int]:
        line = self.code.line_at(offset)
        return self.source.place(line).line, offset - self.code.line_starts[line - 1] + 1


def _compile(text: str) -> str:
    """The compiler's complaint, if any."""
    try:
        with parsing(text):
            compile(text, "<edited>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError as error:
        return error.msg
    return ""
