"""Groups the named paths by project, and picks the files that this run handles."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from deinplace.pipeline.past import BranchPoint, Past
from deinplace.pipeline.request import Request
from deinplace.pipeline.rules import RULES
from deinplace.project import Project
from deinplace.project.baseline import Baseline, read_baseline
from deinplace.project.config import Settings, read_settings, require_rules
from deinplace.project.discovery import matcher, resolve_named, resolve_stand_in
from deinplace.project.errors import InputError
from deinplace.project.git import changed_since
from deinplace.project.roots import find_root
from deinplace.project.snapshot import Snapshot
from deinplace.project.walking import SUFFIXES, walk
from deinplace.records.results import FileResult


@dataclass(frozen=True)
class Target:
    """One project, with its settings and the files to handle in it."""

    project: Project
    snapshot: Snapshot
    settings: Settings
    files: list[Path]
    """To edit, in all shards together."""
    shard_files: list[Path]
    unreadable: dict[Path, OSError]
    """The folders that cannot be listed, and whose files would have been handled."""
    past: Past
    unchanged: frozenset[Path] = frozenset()
    """Those of `files` that are only searched for errors which a change elsewhere has caused."""


def find_targets(request: Request) -> tuple[list[Target], list[FileResult]]:
    """The projects to work on, and the paths that cannot be used. Raises `InputError` for a bad option."""
    asked = Settings().overridden(request.overrides)
    require_rules([*asked.select, *asked.ignore], RULES)
    failures = []
    by_root: dict[Path, list[Path]] = {}
    for given in request.paths:
        try:
            is_on_disk = request.contents is None and given not in request.unsaved
            path = resolve_named(given) if is_on_disk else resolve_stand_in(given)
            by_root.setdefault(find_root(path), []).append(path)
        except InputError as error:
            failures.append(FileResult(given.absolute(), error=str(error)))
    targets: list[Target] = []
    taken: set[Path] = set()
    for root in sorted(by_root, reverse=True):  # a file in two projects goes to the inner one
        configuration = root / "pyproject.toml"
        try:
            configured = Settings() if request.isolated else read_settings(configuration, RULES)
        except InputError as error:
            failures.append(FileResult(configuration, error=str(error)))
            continue
        baseline_path = _baseline_path(request, configured.overridden(request.overrides))
        try:
            is_due = baseline_path and (not request.writes_baseline or baseline_path.exists())
            baseline = read_baseline(baseline_path) if baseline_path and is_due else {}
        except InputError as error:
            failures.append(FileResult(baseline_path or root, error=str(error)))
            continue
        target = _target(request, root, by_root[root], configured, taken, baseline)
        target = target if request.since is None else _narrowed(target, request.since, whole_files=request.whole_files)
        targets.append(target)
        taken.update(target.files)
    unreadable = {folder: error for target in targets for folder, error in target.unreadable.items()}
    failures += (FileResult(folder, error=f"cannot be read: {error.strerror}") for folder, error in unreadable.items())
    mine = _shard(sorted(taken), *request.shard)
    return [replace(each, shard_files=[path for path in each.files if path in mine]) for each in targets], failures


def _baseline_path(request: Request, settings: Settings) -> Path | None:
    """Returns the baseline that applies. None does to the faults of a real run, which are cured however old."""
    if request.writes_baseline and not settings.baseline:
        raise InputError("--write-baseline needs a file: pass `--baseline FILE`, or set `baseline` in pyproject.toml")
    if settings.baseline and settings.legacy:
        raise InputError("a migration takes whole files, so it cannot use a baseline: pass --no-baseline")
    return None if request.known_faults else settings.baseline_path


def _target(
    request: Request, root: Path, paths: list[Path], configured: Settings, taken: set[Path], baseline: Baseline
) -> Target:
    settings = configured.overridden(request.overrides)
    unlisted: dict[Path, OSError] = {}
    search = partial(walk, on_unreadable=unlisted.__setitem__)
    project_files = [] if request.alone or not root.is_dir() else search(root)
    named = {path for path in paths if not path.is_dir()}
    found = {file for path in paths if path.is_dir() for file in (project_files if path == root else search(path))}
    excluders = matcher(root, configured.exclude), matcher(Path.cwd(), request.overrides.get("exclude") or ())
    files = {path for path in named | found if not any(excludes(path) for excludes in excluders)}
    if not settings.force_exclude:
        files |= named
    overlay = dict(request.unsaved) if request.contents is None else dict.fromkeys(named, request.contents)
    # The command of `--run` may well make files, such as a copy of the code beside its logs.
    on_disk = {*project_files, *named, *found} - overlay.keys()
    snapshot = Snapshot(root, on_disk, counts_new_files=not (settings.run or request.known_faults or request.alone))
    project = Project(root, named | found, overlay, files=project_files, snapshot=snapshot)
    unreadable = {
        folder: error
        for folder, error in unlisted.items()
        if request.since is None
        and any(map(folder.is_relative_to, paths))
        and not any(excludes(folder / "__init__.py") for excludes in excluders)
    }
    past = Past(baseline, accepts_all=request.writes_baseline)
    return Target(project, snapshot, settings, sorted(files - taken), [], unreadable, past)


def _narrowed(target: Target, since: str, *, whole_files: bool) -> Target:
    """Returns a target with only the files that the current branch has changed, or may have broken."""
    project = target.project
    changes = changed_since(project.root, since)
    if whole_files or target.settings.legacy:
        return replace(target, files=[path for path in target.files if path in changes.files])
    sources = (path for path in changes.files if path.suffix.lower() in SUFFIXES and path.is_relative_to(project.root))
    changed = {*(path for path in sources if project.is_file(path) or not path.exists()), *project.overlay}
    changed |= changes.files.keys() & target.files
    linked = target.snapshot.linked(changed)
    branch_point = BranchPoint(project, {path: changes.before(path) for path in sorted(changed)})
    return replace(
        target,
        files=[path for path in target.files if path in linked],
        past=replace(target.past, branch_point=branch_point),
        unchanged=frozenset(linked.keys() - changed),
    )


def _shard(files: list[Path], number: int, count: int) -> set[Path]:
    """Returns part `number` of `count`. The parts are consecutive, so that their patches add up to that of one run."""
    return set(files[len(files) * (number - 1) // count : len(files) * number // count])
