"""One run of `check` or `fix`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from deinplace.pipeline.accepting import accept
from deinplace.pipeline.cache import Cache
from deinplace.pipeline.migration import Migration, migrate
from deinplace.pipeline.parallel import process_statically, process_verified
from deinplace.pipeline.processor import Processor
from deinplace.pipeline.request import Request
from deinplace.pipeline.saving import PendingOutcome, without_stale_edits, write
from deinplace.pipeline.targets import Target, find_targets
from deinplace.project.config import Settings
from deinplace.records.results import FileResult

if TYPE_CHECKING:
    from deinplace.verify import Verifier


def run(
    request: Request,
    progress: Callable[[int, int], None] = lambda done, total: None,
    on_saved: Callable[[Path], None] = lambda path: None,
) -> PendingOutcome:
    """Handles every file that can be handled. `progress` gets the files done and their total.

    Raises `InputError` when an option or the verifier's environment rules out the whole run.
    """
    targets, results = find_targets(request)
    total = len(results) + sum(len(target.shard_files) for target in targets)
    commands = []
    with ExitStack() as stack:
        verifiers = cache(partial(_verifier, stack, request.recorded_calls))
        for target in targets:
            progress(len(results), total)
            first, arguments = len(results), _finishing_command(target, request)
            for result in _results(target, request, verifiers, is_finished_by_run=bool(arguments)):
                results.append(result)
                progress(len(results), total)
            if arguments and any(result.era not in ("", "modern") or result.change for result in results[first:]):
                from deinplace.pipeline.finishing import finish

                results[first:], ending = finish(target, results[first:], arguments)
                commands.append(ending)
    unchanged = {path for target in targets for path in target.unchanged.intersection(target.files)}
    results = [result for result in results if result.findings or result.path not in unchanged]
    if request.writes_baseline:
        results += list(accept(targets, results))
    results.sort(key=lambda result: result.path)
    verified = any(_verifies(target, request) for target in targets)
    snapshots = tuple(target.snapshot for target in targets)
    outcome = PendingOutcome(request.mode, tuple(results), verified, tuple(commands), snapshots)
    if request.contents is not None:
        return outcome
    # Only now, so that every file was judged against the same state of the project.
    return write(outcome, on_saved) if request.mode == "write" else without_stale_edits(outcome)


def _verifier(stack: ExitStack, recorded_calls: Path | None, settings: Settings) -> Verifier:
    from deinplace.pipeline.verification import started, verify_settings

    return stack.enter_context(started(replace(verify_settings(settings), recorded_calls=recorded_calls)))


def _verifies(target: Target, request: Request) -> bool:
    return target.settings.verify and request.mode != "check"


def _finishing_command(target: Target, request: Request) -> list[str] | None:
    """Returns what follows `python` in the command of `--run`, if that is to finish a migration."""
    settings = target.settings
    if not (settings.legacy and settings.run and _verifies(target, request) and target.shard_files == target.files):
        return None
    from deinplace.diagnose.watching.runner import python_arguments

    return python_arguments(settings.run) if request.contents is None else None


def _results(
    target: Target, request: Request, verifiers: Callable[[Settings], Verifier], *, is_finished_by_run: bool
) -> Iterator[FileResult]:
    """Yields the result of each of a target's files: the cached ones first, then the others as they finish."""
    settings, verifying = target.settings, _verifies(target, request)
    earlier = Cache(target, request, verifying=verifying)
    files = []
    for path in target.shard_files:
        if result := earlier.get(path):
            yield result
        else:
            files.append(path)
    if not files:
        return
    processor, command = Processor(target.project, target.snapshot, settings, request, target.past), settings.run
    if settings.legacy:
        spelt, runs_lines = request.with_replacements, not is_finished_by_run
        project, migrations = migrate(
            target.project, target.files, settings, with_replacements=spelt, runs_lines=runs_lines
        )
        processor = Processor(project, target.snapshot, settings, request, target.past, migrations)
        if is_finished_by_run and any(
            isinstance(each, Migration) and each.change.new != each.change.old for each in migrations.values()
        ):
            command = None  # the verifier would take its inputs from the old files, which do not run
    for_verifier = replace(settings, run=command, exclude=(), select=(), ignore=(), baseline=None)
    verifier = verifiers(for_verifier) if verifying else None
    jobs = settings.processes
    fresh = (
        process_verified(processor, files, jobs, verifier) if verifier else process_statically(processor, files, jobs)
    )
    for result in fresh:
        earlier.put(result)
        yield result
