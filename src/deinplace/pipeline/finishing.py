"""The last stage of `--legacy --run`: runs the migrated program, cures its error, and runs it again."""

from __future__ import annotations

import ast
import re
import time
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from deinplace.diagnose.watching.runner import run_watched
from deinplace.legacy.family import Family
from deinplace.legacy.finisher import Finisher, Progress
from deinplace.legacy.notes import open_notes
from deinplace.legacy.witness import header_lines
from deinplace.pipeline.draft import Draft, splices_for
from deinplace.pipeline.targets import Target
from deinplace.pipeline.to_do import with_notes
from deinplace.project.environment import default_interpreter
from deinplace.project.notebook import is_notebook
from deinplace.project.source import Script, Source, parse
from deinplace.records.results import FileChange, FileResult, Finding
from deinplace.records.verdicts import Raises
from deinplace.records.watching import CommandResult, WatchedRun
from deinplace.syntax.pairing import LinePairs
from deinplace.syntax.trees import statements

MOST_RUNS = 40
_IN_PLACE_ERROR = re.compile(r"(?i)in-?place")


class _File:
    """One script's latest text, and its findings in the lines of the original."""

    def __init__(self, result: FileResult, original: Source) -> None:
        self.result, self.original, self.path = result, original, result.path
        self.findings = list(result.findings)
        self.source = Script(result.change.new) if result.change else original
        self.code = parse(self.path, self.source)

    def origin(self, line: int) -> int:
        return LinePairs(self.original.text, self.source.text).origin(line)

    def replace_text(self, source: Source) -> None:
        self.source, self.code = source, parse(self.path, source)

    def close(self, rule: str, line: int) -> None:
        """Takes an entry off the to-do list."""
        entries = [each for each in self.findings if each.legacy and not each.fixable and each.rule == rule]
        if entries and abs((nearest := min(entries, key=lambda each: abs(each.line - line))).line - line) < 2:
            self.findings.remove(nearest)

    def finished(self, run: WatchedRun) -> FileResult:
        """Returns its result, in which a migrated line has run if the last run went through it."""
        pairs, ran = LinePairs(self.original.text, self.source.text), self._lines_run(run)
        findings = []
        for finding in self.findings:
            if finding.legacy and finding.fixed:
                lines = pairs.successors_from(finding.line)
                hindrance = "" if lines and ran.issuperset(lines) else "the command did not go through it"
                finding = replace(finding, run="not-run" if hindrance else "runs", evidence=hindrance)
            findings.append(finding)
        change = FileChange(self.original.data, self.source.data) if self.source.data != self.original.data else None
        ordered = sorted(findings, key=lambda each: (each.line, each.column, each.rule))
        return replace(self.result, findings=tuple(ordered), change=change)

    def _lines_run(self, run: WatchedRun) -> set[int]:
        begun = run.lines.get(self.path, frozenset())
        failed = run.raised_at.line if run.raised_at and run.raised_at.path == self.path else 0
        nodes = statements(self.code.tree.body, nested=True)
        spans = [header_lines(node) for node in nodes if isinstance(node, ast.stmt) and node.lineno in begun]
        return {line for span in spans if failed not in span for line in span}


def finish(
    target: Target, results: Sequence[FileResult], arguments: list[str]
) -> tuple[list[FileResult], CommandResult]:
    """Returns a project's results after the edits that its runs called for, and how the last run ended."""
    scripts = [result for result in results if not (result.error or is_notebook(result.path))]
    job = _Job(target, [_File(result, target.project.source(result.path)) for result in scripts], arguments)
    run = job.run()
    while job.runs < MOST_RUNS and job.advance(run):
        run = job.run()
    error = job.report(run)
    finished = {file.path: file.finished(run) for file in job.files}
    ending = CommandResult(target.settings.run or "", job.runs, run.backward_passes, run.was_stopped, error)
    return [finished.get(result.path, result) for result in results], ending


class _Job:
    def __init__(self, target: Target, files: list[_File], arguments: list[str]) -> None:
        self._target, self._arguments = target, arguments
        self._python = target.settings.python or str(default_interpreter())
        self._old = [file for file in files if file.result.era != "modern"]
        self._started = time.time_ns()
        self.files = files
        self.runs = 0

    def run(self) -> WatchedRun:
        self.runs += 1
        texts = {file.path: file.source.text for file in self.files}
        watched = [file.path for file in self.files if file in self._old or file.findings]
        return run_watched(self._python, self._arguments, texts, watched)

    def advance(self, run: WatchedRun) -> bool:
        """Makes the edits that a run calls for, and says whether there were any."""
        family = Family(self._target.project.with_overlay({file.path: file.source.data for file in self.files}), None)
        ran = [file for file in self._old if file.path in run.lines]
        finishers = {file: Finisher(file.code, family, run) for file in ran}
        if run.error and sum(self._apply(file, each, each.cure()) for file, each in finishers.items()):
            return True
        if _IN_PLACE_ERROR.search(run.error):
            return self._repair()
        return bool(sum(self._apply(file, each, each.answers()) for file, each in finishers.items()))

    def report(self, run: WatchedRun) -> str:
        """Adds a finding for the error that is left, and returns that error."""
        if not run.failed:
            return ""
        last_line = run.output.strip().rpartition("\n")[2]
        error = " ".join(run.error.split())[:300] or f"it exited with status {run.status}: {last_line}"
        for file in self.files:
            if run.raised_at and file.path == run.raised_at.path and self._target.settings.wants("legacy-run"):
                message, reason = f"the migrated program fails here: {error}", "no rule applies"
                line = file.origin(run.raised_at.line)
                finding = Finding("legacy-run", file.path, line, 1, message, "unknown", likely_error=True, legacy=True)
                file.findings.append(replace(finding, reason=reason, raises="seen"))
        return error

    def _apply(self, file: _File, finisher: Finisher, progress: Progress) -> int:
        """Makes the edits that the settings and comments allow, and returns their number."""
        if not (progress.proposals or progress.closes):
            return 0
        draft = Draft(file.source, file.code, self._target.settings, lambda _: progress.proposals)
        made = [proposal for proposal in draft.proposals if proposal.candidates]
        closed = [entry for entry, proposal in progress.closes.items() if proposal is None or proposal in made]
        for entry in closed:
            file.close(entry.rule, file.origin(entry.node.lineno))
        for proposal in made:
            message, line = proposal.message.sentence(file.path), file.origin(proposal.line)
            finding = Finding(proposal.rule, file.path, line, proposal.column, message, "safe", legacy=True)
            raises: Raises = "seen" if proposal.likely_error else "unknown"
            file.findings.append(
                replace(finding, likely_error=proposal.likely_error, fixable=True, fixed=True, raises=raises)
            )
        edited = draft.rewritten(splices_for(file.code, [proposal.candidates[0] for proposal in made]))
        if made or closed:
            file.replace_text(with_notes([entry for entry in finisher.to_do if entry not in closed], file.code, edited))
        return len(made)

    def _repair(self) -> bool:
        """Has an in-place error cured as `diagnose --fix` would, and says whether that made an edit."""
        from deinplace.diagnose.protocol import Experiment
        from deinplace.diagnose.runner import Invocation, run_traced
        from deinplace.pipeline.repair.files import Files
        from deinplace.pipeline.repair.search import find_repairs
        from deinplace.pipeline.repair.trials import Trials

        sources = {file.path: file.source.data for file in self.files if file.source.data != file.original.data}
        script = Invocation(self._arguments, self._python)
        first = run_traced(script, Experiment({str(path): data for path, data in sources.items()}), quiet=True)
        if not first.studies:
            return False
        trials = Trials(script, Files(self._target.project.root, self._started), first, sources)
        made, _ = find_repairs(trials, may_choose=self._target.settings.unsafe_fixes)
        self.runs += 1
        changes = {
            path: change for path, change in (made.changes if made else {}).items() if change.new != sources.get(path)
        }
        if not made or not changes.keys() <= {file.path for file in self.files}:
            return False
        summary = "; ".join(remedy.summary for remedy in made.remedies)
        for file in (file for file in self.files if file.path in changes):
            lines = [study.fault.write.line for study in first.studies if Path(study.fault.write.path) == file.path]
            places = set(map(file.origin, lines or [1]))
            file.findings = [each for each in file.findings if not (each.needs_action and each.line in places)]
            message = "an in-place write broke the migrated program"
            finding = Finding("saved-tensor", file.path, min(places), 1, message, "unknown", None, True, True, True)
            file.findings.append(replace(finding, run="repaired", evidence=summary, raises="seen"))
            file.replace_text(with_notes(open_notes(file.code), file.code, Script(changes[file.path].new)))
        return bool(changes)
