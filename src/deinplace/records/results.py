"""What a run found and did: the input of every report."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from deinplace.records.lookups import Lookup, Sources
from deinplace.records.verdicts import Raises, Run, Static
from deinplace.records.watching import CommandResult

Mode = Literal["check", "diff", "write"]


@dataclass(frozen=True)
class Replacement:
    """A piece of an edit. Lines and columns count from 1, and the end is exclusive."""

    line: int
    column: int
    end_line: int
    end_column: int
    old: str
    new: str


@dataclass(frozen=True)
class Finding:
    """A write or an old idiom, and what became of it. Positions are those of the file before any edit."""

    rule: str
    path: Path
    line: int
    """In a notebook, counted from the top of `cell`."""
    column: int
    message: str
    static: Static
    cell: int | None = None
    likely_error: bool = False
    fixable: bool = False
    """An edit passed every test that this run made."""
    fixed: bool = False
    """That edit is in the new source or the patch."""
    run: Run | Literal["runs"] = "not-run"
    """`runs`: migrated code that was executed, with no earlier version to compare."""
    evidence: str = ""
    """What ran, the counterexample, or why nothing ran."""
    reason: str = ""
    """Why the code is left as it is, with the cure if there is one."""
    legacy: bool = False
    replacements: tuple[Replacement, ...] = ()
    stops_mutating: tuple[str, ...] = ()
    missing_imports: tuple[str, ...] = ()
    diff: tuple[str, ...] = ()
    """The edit as whole lines, each after a `-` or a `+`."""
    undefined_names: tuple[str, ...] = ()
    raises: Raises = "unknown"
    idle_setting: str = ""
    """The expression that chose an `inplace` flag, and has no effect on it after the edit."""

    @property
    def needs_action(self) -> bool:
        """Whether a likely error or an available edit is left."""
        return not self.fixed and (self.likely_error or self.fixable)


@dataclass(frozen=True)
class GivenUp:
    """Code that the analysis did not read to its end, with the first write that this leaves in doubt."""

    path: Path
    line: int
    cell: int | None
    message: str


@dataclass(frozen=True, order=True)
class Fingerprint:
    """What a baseline knows a finding by. It holds no position, so that lines may move."""

    scope: str
    """The classes and functions around it, joined by dots."""
    code: str
    rule: str
    likely_error: bool


@dataclass(frozen=True)
class FileChange:
    """A file's bytes before and after its edits."""

    old: bytes
    new: bytes


@dataclass(frozen=True)
class Basis:
    """What a result depends on besides its own file. It decides whether the result may be cached or saved."""

    transient: bool = False
    """Another attempt may show something else."""
    sources: frozenset[Path] = frozenset()
    """The files that the analysis read, or the verified code loaded."""
    misread: frozenset[Path] = frozenset()
    """Files of the project that it may have seen with other contents."""
    lookups: frozenset[Lookup] = frozenset()

    def __or__(self, other: Basis) -> Basis:
        sources, misread = self.sources | other.sources, self.misread | other.misread
        return Basis(self.transient or other.transient, sources, misread, self.lookups | other.lookups)

    @classmethod
    def of(cls, sources: Sources) -> Basis:
        return cls(sources=frozenset(sources.files), lookups=frozenset(sources.lookups))


@dataclass(frozen=True)
class FileResult:
    """The findings and the edits of one file, or the error that stopped its handling."""

    path: Path
    findings: tuple[Finding, ...] = ()
    change: FileChange | None = None
    error: str = ""
    """Why the file could not be handled. It is then as it was."""
    era: str = ""
    """The version of PyTorch that it was migrated from."""
    looks_legacy: bool = False
    basis: Basis = Basis()
    given_up: tuple[GivenUp, ...] = ()
    older: tuple[Fingerprint, ...] = ()
    """The findings that are left out and not edited, since they are not new."""


@dataclass(frozen=True)
class Outcome:
    """The results of one run of `check` or `fix`."""

    mode: Mode
    files: tuple[FileResult, ...]
    """Sorted by path."""
    verified: bool = False
    """Whether verification was on."""
    commands: tuple[CommandResult, ...] = ()
    """With `--legacy`, how the command of `--run` ended for each project."""

    @property
    def findings(self) -> list[Finding]:
        """The findings of all files: likely errors first, then by position."""
        findings = (finding for file in self.files for finding in file.findings)
        return sorted(findings, key=lambda finding: not finding.likely_error)

    @property
    def failures(self) -> list[FileResult]:
        return [file for file in self.files if file.error]

    @property
    def given_up(self) -> list[GivenUp]:
        return [code for file in self.files for code in file.given_up]

    @property
    def older(self) -> int:
        """The number of findings that are left out, since they are not new."""
        return sum(len(file.older) for file in self.files)

    def edited(self, contents: bytes) -> bytes:
        """Returns the new bytes of a run's only file, or `contents` if it has no edits."""
        return next((file.change.new for file in self.files if file.change), contents)

    @property
    def exit_status(self) -> int:
        if self.failures:
            return 2
        has_diff = self.mode == "diff" and any(file.change for file in self.files)
        still_fails = any(command.error for command in self.commands)
        return int(has_diff or still_fails or any(finding.needs_action for finding in self.findings))
