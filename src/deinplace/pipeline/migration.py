"""Stage one of `--legacy`: make old code run. It has no earlier version to be compared with."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING

from deinplace.pipeline.decision import Decision
from deinplace.pipeline.draft import Draft, splices_for
from deinplace.pipeline.failures import guarded
from deinplace.pipeline.history import History
from deinplace.pipeline.rules import RULES
from deinplace.project import Project
from deinplace.project.config import Settings
from deinplace.project.project import decode
from deinplace.project.source import Place, Source, parse, split_lines
from deinplace.project.suppression import Suppressions
from deinplace.records.places import Splice
from deinplace.records.results import FileChange, FileResult, Finding
from deinplace.syntax.pairing import LinePairs

if TYPE_CHECKING:
    from deinplace.legacy import Migrator


@dataclass(frozen=True)
class Migration:
    """One file after stage one."""

    change: FileChange
    era: str
    findings: tuple[tuple[Finding, Sequence[int]], ...]
    """Each with those of its lines in the migrated text that the verifier is to run."""
    origins: Mapping[Place, Place]
    """Where each migrated line stood before."""

    def merged(self, later: FileResult, runs: Mapping[int, str | None] | None, *, fixed: bool) -> FileResult:
        """Both stages as one result. `runs` tells why each migrated line did not run, if they were tried."""
        findings = [self._traced_back(finding) for finding in later.findings]
        for finding, lines in self.findings:
            if finding.fixable and runs:
                hindrance = next(filter(None, map(runs.get, lines)), "") if lines else "the line is gone"
                finding = replace(finding, run="not-run" if hindrance else "runs", evidence=hindrance)
            findings.append(replace(finding, fixed=fixed and finding.fixable))
        change = FileChange(self.change.old, _renoted(later.path, later.change) if later.change else self.change.new)
        return FileResult(
            later.path, tuple(findings), change if fixed and change.new != change.old else None, era=self.era
        )

    def _traced_back(self, finding: Finding) -> Finding:
        if self.change.new == self.change.old:
            return finding
        # Its replacements apply to the migrated text, which the reader does not have.
        place = Place(finding.line, finding.cell)
        return replace(finding, line=self.origins.get(place, place).line, replacements=())


def _renoted(path: Path, change: FileChange) -> bytes:
    """Returns a file after the in-place edits, with the comments of its to-do list at their sites again."""
    from deinplace.legacy.notes import open_notes
    from deinplace.pipeline.to_do import with_notes

    before = parse(path, decode(path, change.old))
    return with_notes(open_notes(before), before, decode(path, change.new)).data


def migrate(
    project: Project, files: Sequence[Path], settings: Settings, *, with_replacements: bool, runs_lines: bool
) -> tuple[Project, dict[Path, Migration | FileResult]]:
    """The project as it is after stage one, and each file's migration or failure.

    Unless `runs_lines`, the verifier is not asked to run the migrated lines.
    """
    from deinplace.legacy import Migrator

    migrator = Migrator(project, settings.from_version)
    migrations = {
        path: guarded(path, partial(_migrate_file, project, path, settings, migrator, with_replacements, runs_lines))
        for path in files
    }
    contents = {path: each.change.new for path, each in migrations.items() if isinstance(each, Migration)}
    return project.with_overlay(contents), migrations


def _migrate_file(
    project: Project, path: Path, settings: Settings, migrator: Migrator, with_replacements: bool, runs_lines: bool
) -> Migration:
    from deinplace.pipeline.to_do import with_notes

    original = project.source(path)
    source, findings = _cured(path, original, settings)
    code = parse(path, source) if findings else project.parsed(path, source)
    draft = Draft(source, code, settings, migrator.propose)
    decisions = [Decision(each, list(each.candidates), each.likely_error) for each in draft.proposals]
    history = History(source, code, fixing=False, spelt=with_replacements and not findings)
    history.note(code, decisions)
    cures = LinePairs(original.text, source.text) if findings else None
    for finding, decision in zip(history.findings(), decisions, strict=True):
        line = cures.origin(decision.proposal.line) if cures else decision.proposal.line
        findings.append((replace(finding, line=original.place(line).line, legacy=True), line))

    edits = [decision.edit for decision in decisions if decision.edit]
    left = [decision.proposal for decision in decisions if not decision.edit]
    # Once its neighbours are migrated, a file without edits no longer shows all that it does now.
    if left and not settings.select and (marking := migrator.marking(code)):
        edits += [marking] if all(map(source.can_edit, splices_for(code, [marking]))) else []
    migrated = draft.rewritten(splices_for(code, edits))
    if migrated.data != original.data:
        migrated = with_notes(migrator.to_do(code, left), code, migrated)

    pairs = LinePairs(original.text, migrated.text) if findings else None
    lines = range(1, len(split_lines(migrated.text)) + 1)
    return Migration(
        FileChange(original.data, migrated.data),
        migrator.era(code),
        tuple((finding, pairs.successors(line) if pairs and runs_lines else []) for finding, line in findings),
        {migrated.place(line): original.place(pairs.origin(line)) for line in lines} if pairs else {},
    )


def _cured(path: Path, original: Source, settings: Settings) -> tuple[Source, list[tuple[Finding, int]]]:
    """Returns a file after the cures of its syntax, and a finding for each, with its line in the original."""
    from deinplace.legacy.python2 import cure_async, cure_python_2

    cures: dict[str, Callable[[str], str]] = {"legacy-python-syntax": cure_python_2, "legacy-async": cure_async}
    source, findings = original, []
    for rule, cure in cures.items():
        cured = cure(source.text) if settings.wants(rule) else source.text
        if cured == source.text:
            continue
        suppressions, pairs, splices = Suppressions(source, RULES), LinePairs(original.text, source.text), []
        for number, splice in _line_splices(source.text, cured):
            if source.can_edit(splice) and not suppressions.covers(rule, number):
                splices.append(splice)
                old, line = source.text[splice.start : splice.end].strip().partition("\n")[0], pairs.origin(number)
                place, message = original.place(line), f"`{old.strip()}` is no longer valid Python"
                finding = Finding(rule, path, place.line, 1, message, "safe", place.cell, True, True, legacy=True)
                findings.append((replace(finding, raises="likely"), line))
        source = decode(path, source.rewritten(splices))
    return source, findings


def _line_splices(before: str, after: str) -> Iterator[tuple[int, Splice]]:
    """Yields each changed line's number and its splice. Lines that have become more or fewer go together."""
    old, new = split_lines(before), split_lines(after)
    starts = list(accumulate(map(len, old), initial=0))
    whole = [("replace", 0, len(old), 0, len(new))]
    for _, start, end, new_start, new_end in (
        whole if len(old) == len(new) else SequenceMatcher(None, old, new).get_opcodes()
    ):
        if end - start != new_end - new_start:
            yield min(start + 1, len(old)), Splice(starts[start], starts[end], "".join(new[new_start:new_end]))
            continue
        for at, line in enumerate(new[new_start:new_end], start):
            if line != old[at]:
                yield at + 1, Splice(starts[at], starts[at + 1], line)
