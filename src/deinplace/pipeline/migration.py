"""Stage one of `--legacy`: make old code run. It has no earlier version to be compared with."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING

from deinplace.pipeline.decision import Decision
from deinplace.pipeline.draft import Draft
from deinplace.pipeline.failures import guarded
from deinplace.project import Project
from deinplace.project.config import Settings
from deinplace.project.source import Place, Source, split_lines
from deinplace.records import Splice
from deinplace.results import Change, FileResult, Finding
from deinplace.sourcecode import LINE_END

if TYPE_CHECKING:
    from deinplace.transforms.legacy import Migrator

SYNTAX_RULE = "legacy-async"


@dataclass(frozen=True)
class Migration:
    """One file after stage one."""

    change: Change
    era: str
    findings: tuple[tuple[Finding, int], ...]
    """Each with its line in the migrated text."""
    origins: Mapping[Place, Place]
    """Where each migrated line stood before."""

    def merged(self, later: FileResult, runs: Mapping[int, str | None], *, fixed: bool) -> FileResult:
        """Both stages as one result. `runs` tells, for the lines that were tried, why they did not run."""
        findings = [self._traced_back(finding) for finding in later.findings]
        for finding, line in self.findings:
            if finding.fixable and line in runs:
                finding = replace(finding, run="not-run" if runs[line] else "runs", evidence=runs[line] or "")
            findings.append(replace(finding, fixed=fixed and finding.fixable))
        change = Change(self.change.old, (later.change or self.change).new)
        return FileResult(
            later.path, tuple(findings), change if fixed and change.new != change.old else None, era=self.era
        )

    def _traced_back(self, finding: Finding) -> Finding:
        if self.change.new == self.change.old:
            return finding
        # Its replacements apply to the migrated text, which the reader does not have.
        return replace(finding, line=self.origins[Place(finding.line, finding.cell)].line, replacements=())


def migrate(
    project: Project, files: Sequence[Path], settings: Settings, *, with_replacements: bool
) -> tuple[Project, dict[Path, Migration | FileResult]]:
    """The project as it is after stage one, and each file's migration or failure."""
    from deinplace.transforms.legacy import Migrator

    cures = {path: guarded(path, partial(_cure_syntax, project, path, settings)) for path in files}
    parsable = project.with_overlay(_new_contents(cures))
    cured = {path for path, cure in cures.items() if isinstance(cure, Migration) and cure.findings}
    migrator = Migrator(parsable, settings.from_version, cured)
    migrations = {
        path: cure
        if isinstance(cure, FileResult)
        else guarded(path, partial(_migrate_file, parsable, path, settings, migrator, cure, with_replacements))
        for path, cure in cures.items()
    }
    return project.with_overlay(_new_contents(migrations)), migrations


def _new_contents(migrations: Mapping[Path, Migration | FileResult]) -> dict[Path, bytes]:
    return {path: each.change.new for path, each in migrations.items() if isinstance(each, Migration)}


def _cure_syntax(project: Project, path: Path, settings: Settings) -> Migration:
    from deinplace.transforms.legacy import cure_syntax

    source = project.source(path)
    cured = cure_syntax(source.text) if settings.wants(SYNTAX_RULE) else source.text
    lines = split_lines(source.text)
    starts = accumulate(map(len, lines), initial=0)
    splices, findings = [], []
    for number, (old, new, start) in enumerate(zip(lines, split_lines(cured), starts, strict=False), 1):
        if old != new and source.can_edit(splice := Splice(start, start + len(old), new)):
            place = source.place(number)
            message = f"`{old.strip()}` is no longer valid Python"
            finding = Finding(SYNTAX_RULE, path, place.line, 1, message, "safe", place.cell, True, True, legacy=True)
            splices.append(splice)
            findings.append((finding, number))
    return Migration(Change(source.data, source.rewritten(splices)), "", tuple(findings), {})


def _migrate_file(
    project: Project, path: Path, settings: Settings, migrator: Migrator, cure: Migration, with_replacements: bool
) -> Migration:
    draft = Draft(project, path, settings, migrator.propose)
    decisions = [Decision(each, list(each.candidates), each.likely_error) for each in draft.proposals]
    flat = draft.code.splices_for(decision.edit for decision in decisions if decision.edit)
    migrated = draft.rewritten(flat)
    old_lines = _old_lines(draft, flat)
    new_lines = {old: new for new, old in reversed(list(enumerate(old_lines, 1)))}
    findings = [*cure.findings]
    for decision in decisions:
        finding = draft.finding(decision, fixed=False, with_replacements=with_replacements and not cure.findings)
        findings.append((replace(finding, legacy=True), decision.proposal.line))
    return Migration(
        Change(cure.change.old, migrated.data),
        migrator.era(draft.code),
        tuple((finding, new_lines.get(line, 0)) for finding, line in findings),
        _origins(draft.source, migrated, old_lines) if flat or cure.findings else {},
    )


def _old_lines(draft: Draft, flat: Sequence[Splice]) -> list[int]:
    """For each line of the edited text, the line that it comes from."""
    code = draft.code
    lines: list[int] = []
    following = 1
    for splice in flat:
        first, last = code.line_at(splice.start), code.line_at(splice.end)
        breaks = len(LINE_END.findall(str(splice.replacement)))
        lines += range(following, first)
        lines += (min(first + extra, last) for extra in range(breaks))
        following = last
    return [*lines, *range(following, len(code.line_starts) + 1)]


def _origins(before: Source, after: Source, old_lines: Sequence[int]) -> dict[Place, Place]:
    return {after.place(new): before.place(old) for new, old in reversed(list(enumerate(old_lines, 1)))}
