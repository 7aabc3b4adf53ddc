"""One version of a file with its proposals, and the new bytes that their edits give."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from deinplace.pipeline.rules import RULES
from deinplace.project.config import Settings
from deinplace.project.errors import InputError
from deinplace.project.project import decode
from deinplace.project.source import Source, parse, parsing, split_lines
from deinplace.project.suppression import Suppressions
from deinplace.records.places import Span, Splice
from deinplace.records.reasons import Reason, ReasonKind
from deinplace.syntax.code import Code
from deinplace.transforms.editing.edits import Edit, Proposal


class UncompilableError(InputError):
    """An edit gave code that does not compile."""


class Draft:
    """A file's text with the proposals that its settings and comments allow."""

    def __init__(
        self,
        source: Source,
        code: Code,
        settings: Settings,
        propose: Callable[[Code], Iterable[Proposal]],
        pick: Callable[[Code, list[Proposal]], list[Proposal]] = lambda code, proposals: proposals,
    ) -> None:
        """`pick` chooses among the allowed proposals."""
        self.source, self.code = source, code
        self._suppressions = Suppressions(self.source, RULES)
        allowed = [
            proposal
            for proposal in propose(self.code)
            if settings.wants(proposal.rule) and not self._suppressions.covers(proposal.rule, proposal.line)
        ]
        self.proposals = list(map(self._restricted, pick(code, allowed)))

    def rewritten(self, flat: Sequence[Splice]) -> Source:
        """Returns the file after the splices, read again and compiled."""
        return recompiled(self.code, self.source, flat) if flat else self.source

    def _restricted(self, proposal: Proposal) -> Proposal:
        """Returns the proposal without the candidates that cannot be written."""
        refusals = [self._refusal(proposal.rule, edit) for edit in proposal.candidates]
        candidates = tuple(edit for edit, refusal in zip(proposal.candidates, refusals, strict=True) if not refusal)
        if candidates or not (refusals and refusals[0]):
            return replace(proposal, candidates=candidates)
        return replace(proposal, candidates=(), static=proposal.candidates[0].static, reasons=(refusals[0],))

    def _refusal(self, rule: str, edit: Edit) -> Reason | None:
        """Returns why an edit cannot be written: libcst fails on it, or it spans cells or touches what it must not."""
        from deinplace.transforms.cst.base import UnprintableError
        from deinplace.transforms.editing.rendering import reach

        try:
            spans = reach(self.code, edit)
        except UnprintableError:
            return ReasonKind.UNPRINTABLE()
        return None if all(self._allows(rule, span) for span in spans) else ReasonKind.OUT_OF_BOUNDS()

    def _allows(self, rule: str, span: Span) -> bool:
        return self.source.can_edit(Splice(*span, "")) and not self._suppressions.covers(
            rule, self.code.line_at(span.start)
        )


def recompiled(code: Code, source: Source, flat: Sequence[Splice]) -> Source:
    """Returns a file after some splices, read again. Raises `UncompilableError` if they have broken it."""
    edited = decode(code.path, source.rewritten(flat))
    complaint = _compile(edited.text)
    # A notebook may hold what no module can, such as a late `from __future__`.
    if complaint and (complaint != _compile(code.text)):
        raise UncompilableError(f"internal error, please report it: the edited code does not compile ({complaint})")
    return edited


def wrapped(path: Path, old: Source, new: Source, limit: int) -> Source:
    """Returns an edited file with those of its new lines wrapped that pass a limit."""
    known = set(split_lines(old.text))
    numbered = enumerate(split_lines(new.text), 1)
    if not (long := {number for number, line in numbered if len(line.rstrip()) > limit and line not in known}):
        return new
    from deinplace.transforms.cst.base import UnprintableError
    from deinplace.transforms.editing.wrapping import wrapping_splices

    with suppress(UnprintableError):
        return decode(path, new.rewritten(list(filter(new.can_edit, wrapping_splices(parse(path, new), long, limit)))))
    return new


def splices_for(code: Code, edits: Iterable[Edit]) -> list[Splice]:
    """Returns the splices that make some edits. Only an edit is worth the import of libcst."""
    if not (edits := list(edits)):
        return []
    from deinplace.transforms.editing.rendering import render

    return render(code, edits)


def _compile(text: str) -> str:
    """Returns the compiler's complaint, if any."""
    try:
        with parsing(text):
            compile(text, "<edited>", "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    except SyntaxError as error:
        return error.msg
    return ""
