"""Finds inputs for one file's original, then compares each rewrite that the worker is sent."""

from __future__ import annotations

import ast
import pickle
import sys
from collections.abc import Callable
from dataclasses import replace

from .comparing import responses
from .comparing.disturbing import Disturber
from .comparing.judging import LIMITS, Behaviour, behaviour, judge, watch
from .comparing.ledger import EvidenceLedger, Tally
from .comparing.outsiders import UntestedUsers, Version
from .comparing.repeats import Repeats
from .comparing.sceptic import Sceptic, Side
from .execution import reference
from .execution.modules import LoadFailure, describe, is_notebook
from .execution.passes import PassLog
from .execution.recipes import Scenario
from .execution.running import execute
from .execution.stand_ins import Supplies
from .execution.watch.alignment import Alignment
from .execution.watch.rewrite import Sight
from .execution.world import World, reserve_loaded_modules
from .inputs.guesses import plain_value
from .inputs.plan import Goals, ScenarioPlan
from .inputs.planner import ScenarioPlanner
from .inputs.trials import Trials
from .messages import (
    DIFFERENCES,
    ERRORS,
    ChangedSpans,
    Evidence,
    Footing,
    Found,
    Job,
    Pass,
    RewriteOutcome,
    RewriteRequest,
)
from .process import cuda, libraries, shims, tracer
from .process.probe import Probe
from .reading.branches import Branches
from .reading.entries import CallGraph
from .reading.needs import Need, Needs, extra_probes, without_kept_arms
from .reading.sources import SourceFile, Sources
from .reading.syntax import around, statements

OLD, NEW = "the original", "the new version"

shims.install()
reference.install()
tracer.install()
reserve_loaded_modules()


class Session:
    def __init__(self, job: Job, cache: str, announce: Callable[[str], None]) -> None:
        self._job, self._cache, self._announce = job, cache, announce
        self._preloaded = set(sys.modules)
        self._sources = Sources(job.texts)
        paths = dict.fromkeys(
            [job.path, *(path for change in job.changes for path, _ in change.lines), *job.neighbours]
        )
        self._watched = [path for path in paths if _parses(self._sources, path)]
        self._plan: ScenarioPlan = pickle.loads(job.known) if job.known else ScenarioPlan()
        self._originals: list[tuple[Scenario, Behaviour | str]] = []
        self._refuting: set[int] = set()
        """The scenarios that have shown a difference."""
        self._failure, self._lazy = "", True
        self._needs: list[list[Need]] = []
        self._quantities: list[responses.Quantity] = []
        self._worlds: dict[str, World] = {}
        """The latest that each activity loaded."""
        shims.scripted_files.add(job.path)

    def search(self) -> Found:
        """Loads the original, and finds scenarios that run its changes."""
        job = self._job
        if job.path not in self._watched:
            self._failure = f"Python {sys.version.split()[0]} cannot parse the file"
            return Found(b"", (), self._footing())
        sources = [self._sources[path] for path in self._watched]
        self._project, finder = CallGraph(sources), Needs(sources, original=True)
        self._needs = [self._original_needs(finder, change) for change in job.changes]
        needs = [need for own in self._needs for need in own]
        if job.new_text is not None and _parses(after := Sources({job.path: job.new_text}), job.path):
            self._quantities = responses.quantities(sources[0], after[job.path])
        extra = extra_probes(needs).union(*(each.old for each in self._quantities))
        self._old, self._failure = self._load(self._sources, extra, "loading the file")
        if self._failure or any(
            isinstance(error, (ImportError, AttributeError)) and not isinstance(error, ModuleNotFoundError)
            for *_, error in self._old.definitions.failures
        ):
            self._lazy = False  # a circular import may depend on the order in `__init__.py`
            self._old, self._failure = self._load(self._sources, extra, "loading the file")
        if not (self._failure or self._plan.sought.issuperset(needs) or cuda.is_started):
            self._plan = ScenarioPlan(sought=set(needs))
            involved = [own for change, own in zip(job.changes, self._needs) if not _is_simple(sources[0], change, job)]
            simple = set(needs).difference(*involved)
            trials = Trials(job, {name for need in needs for name in need.probes})
            goals = Goals(self._plan, needs, simple, Branches(self._project, self._sources), job.patient, trials)
            ScenarioPlanner(job, self._old, self._project, goals, self._begin).cover()
            self._plan.ran_short = tracer.ran_short or bool(job.fatal)
        imported = libraries.installed(self._preloaded, self._old.owns)
        return Found(pickle.dumps(self._plan), imported, self._footing())

    def _original_needs(self, finder: Needs, change: ChangedSpans) -> list[Need]:
        source = self._sources[self._job.path]
        needs = finder.of_spans(source, change.old, change.layer_flag)
        if change.old and not (needs or change.lines):
            lines = [source.line_at(start) for start, _ in change.old]
            following = [node.lineno for node in statements(source.tree.body) if node.lineno > lines[-1]]
            needs = [need for line in [*lines, *following[:1]] for need in finder.near(source, line)]
        for path, line in change.lines:
            watched = path in self._watched
            others = finder.of_line(self._sources[path], line) if watched else [Need(path, line, frozenset())]
            needs += (replace(need, writes=False) for need in others)  # the edit leaves their writes alone
        return needs

    def _begin(self, activity: str) -> str:
        """Announces what is about to run. Returns how it ended an earlier worker, if it did."""
        activity += " on cuda" if cuda.is_started else ""
        self._announce(activity)
        return self._job.fatal.get(activity, "")

    def _load(self, sources: Sources, extra: frozenset[Probe], activity: str) -> tuple[World, str]:
        """Returns a version, and why the file under test did not load in it, if it did not."""
        watched = [path for path in self._watched if sources.exists(path) or path == self._job.path]
        supplies = Supplies(self._job.stand_ins, plain_value)
        world = World(self._job.root, sources, watched, extra, self._cache, supplies, self._lazy)
        self._worlds[activity] = world
        if crash := self._begin(activity):
            return world, crash
        try:
            world.module(self._job.path)
        except BaseException as error:
            return world, f"{activity} fails: {describe(error)}"
        return world, ""

    def _footing(self) -> Footing:
        modules = [*sys.modules.values(), *(module for world in self._worlds.values() for module in world.modules())]
        return Footing(tracer.ran_short or self._plan.ran_short, libraries.own_files(modules))

    def compare(self, rewrite: RewriteRequest) -> RewriteOutcome:
        """Runs those scenarios in a new version, and returns the evidence for each change."""
        outcome = self._compare(rewrite)
        return replace(outcome, footing=self._footing(), device_failure=self._device_failure())

    def _device_failure(self) -> str:
        """Returns why no scenario that was found on the CPU runs on CUDA, if none does."""
        if not (cuda.is_started and self._plan.scenarios):
            return ""
        failures = self._original_failures()
        return self._failure or (failures[0] if failures and all(failures) else "")

    def _original_failures(self) -> list[str]:
        """Returns how the original failed in each scenario that counts, or an empty string where it did not."""

        def failure(scenario: Scenario, old: Behaviour | str) -> str:
            if isinstance(old, str):
                return old
            return f"the original fails with {describe(old.run.error)}, for {scenario}" if old.run.error else ""

        return [failure(scenario, old) for scenario, old in self._originals if not scenario.trial]

    def _compare(self, rewrite: RewriteRequest) -> RewriteOutcome:
        if self._failure:
            return _undecided(rewrite, self._failure)
        sources = Sources({**self._job.texts, **rewrite.texts})
        try:
            _compile(sources[self._job.path])
        except SyntaxError as error:
            return _broken(rewrite, f"the new version has a syntax error at line {error.lineno}: {error.msg}")
        watched = [sources[path] for path in self._watched if _parses(sources, path) or path == self._job.path]
        finder, before = Needs(watched, original=False), self._sources[self._job.path]
        tallies = {}
        for number, spans in rewrite.spans.items():
            needs = finder.of_spans(watched[0], spans, False) + finder.rebound_imports(before, watched[0], spans)
            tallies[number] = Tally(without_kept_arms(self._needs[number], needs), needs)
        # Before a new version is loaded, which may replace what the original has put into torch or a registry.
        self._originals = self._originals or self._run_originals()
        world, extra = self._old, frozenset[Probe]()
        if rewrite.texts:
            extra = extra_probes(need for tally in tallies.values() for need in tally.new_needs)
            extra = extra.union(*(each.new for each in self._quantities))
            world, failure = self._load(sources, extra, "loading the new version")
            if failure in self._job.fatal.values():
                return _undecided(rewrite, failure)
            if failure := failure or self._new_failure(world):
                return _broken(rewrite, failure)
        ledger = EvidenceLedger(tallies, self._old.definitions.built(), world.definitions.built(), self._job.own_edits)
        sceptic = None
        if self._job.new_text is not None:
            sceptic = self._sceptic(world, lambda: self._load(sources, extra, "loading a disturbed version")[0])
        return self._run_rewrite(rewrite, world, ledger, sceptic)

    def passes(self) -> dict[int, Pass]:
        """Runs the original again wherever it reached a change, and notes what it wrote and what backward used."""
        probes = {name for needs in self._needs for need in needs for name in need.probes}
        found = {}
        seen: Repeats[Pass] = Repeats()
        self._originals = self._originals or ([] if self._failure else self._run_originals())
        for position, (scenario, old) in enumerate(self._originals):
            if isinstance(old, str) or scenario.trial or old.run.error or probes.isdisjoint(old.run.trace.hits):
                continue
            if earlier := seen.like(scenario, old):
                found[position] = earlier
            elif not self._begin(f"following backward through {scenario.recipe}"):
                log = PassLog(self._job.root)
                run = execute(self._old, scenario, LIMITS, tolerant=old.raises, log=log)
                if not (run.error or run.backward_error):
                    found[position] = log.result(self._job.path, run.trace.hits)
                    seen.add(scenario, old, found[position])
        return found

    def _sceptic(self, world: World, reload: Callable[[], World]) -> Sceptic:
        def side(name: str, own: World) -> Side:
            version = Version({path: own.sources[path] for path in self._watched if _parses(own.sources, path)})
            return Side(name, version, set(own.definitions.hits))

        old, new = side(OLD, self._old), side(NEW, world)
        disturber = Disturber(self._quantities, self._old, world, reload)
        return Sceptic(old, new, disturber, UntestedUsers(self._job.uses, old.version))

    def _new_failure(self, world: World) -> str:
        """Describes a definition that loads only in the original, if there is one."""

        def failures(version: World) -> list[LoadFailure]:
            passing = (ModuleNotFoundError, tracer.Stopped, PermissionError)
            return [
                each
                for each in version.definitions.failures
                if each.path == self._job.path and not isinstance(each.error, passing)
            ]

        before = [type(error) for *_, error in failures(self._old)]
        if len(failures(world)) <= len(before):
            return ""
        _, line, error = min(failures(world), key=lambda each: type(each.error) in before)
        return f"line {line} of the new version raises {describe(error)} when it is loaded"

    def _scenarios(self) -> list[Scenario]:
        return [each._replace(setting=each.setting._replace(device=self._job.device)) for each in self._plan.scenarios]

    def _run_originals(self) -> list[tuple[Scenario, Behaviour | str]]:
        """Returns what the original does in each scenario, or how that ended an earlier worker."""
        found: list[tuple[Scenario, Behaviour | str]] = []
        for scenario in self._scenarios():
            crash = self._begin(f"{'trying' if scenario.trial else 'running'} {scenario.recipe}")
            found.append((scenario, crash or behaviour(self._old, scenario)))
        return found

    def _chosen(self, glance: str) -> list[int]:
        """Returns the scenarios to run. Of those that raise, one stands for all that take the same path."""
        if glance == DIFFERENCES:
            return sorted(self._refuting)
        if not glance:
            return list(range(len(self._originals)))
        by_path: dict[object, int] = {}
        for position, (scenario, old) in enumerate(self._originals):
            if not isinstance(old, str) and old.raises and not old.run.error:
                mode = scenario.setting.training, scenario.setting.calls
                by_path.setdefault((scenario.recipe.callee(), mode, frozenset(old.run.trace.hits)), position)
        return list(by_path.values())

    def _run_rewrite(
        self, rewrite: RewriteRequest, world: World, ledger: EvidenceLedger, sceptic: Sceptic | None
    ) -> RewriteOutcome:
        raising, difference, tallies = set[int](), "", ledger.tallies.values()
        writing = {name for tally in tallies for need in tally.old_needs if need.writes for name in need.probes}
        paths = [path for path in self._watched if _parses(world.sources, path)]
        files, unaligned = [(self._sources[path], world.sources[path]) for path in paths], rewrite.texts.keys() - paths
        alignment = Alignment(files, unaligned, OLD)
        backwards = Alignment([(new, old) for old, new in files] if sceptic else [], unaligned, NEW)
        seen: Repeats[Sight] = Repeats()
        for position in self._chosen(rewrite.glance):
            scenario, old = self._originals[position]
            if isinstance(old, str) and scenario.trial:
                continue
            if isinstance(old, str):
                ledger.original_crashed(old)
            elif old.run.error:
                continue
            elif crash := self._begin(f"running the new version of {scenario.recipe}"):
                ledger.rewrite_crashed(old, crash)
            else:
                try:
                    judgement = judge(self._old, world, scenario, old, self._job.own_edits)
                except cuda.Spoilt as error:
                    return _spoilt(ledger, old, f"the new version raises {error}, for {scenario}")
                if world is self._old or rewrite.glance == ERRORS:
                    judgement.sight = Sight()
                elif (touched := ledger.touched(old, judgement)) and not (judgement.difference or judgement.suspicion):
                    whole = self._job.patient or not writing.isdisjoint(old.run.construction)
                    sight = seen.like(scenario, old) if not sceptic else None
                    sight = sight or watch((self._old, world), scenario, old, alignment, whole, wary=bool(sceptic))
                    seen.add(scenario, old, sight)
                    judgement.take(sight, scenario, self._job.own_edits)
                    if sceptic and judgement.agrees:
                        reverse = Sight()
                        if sight.writes_more:
                            reverse = watch((world, self._old), scenario, old, backwards, whole, wary=True)
                        if sign := reverse.stale_sign or reverse.failure:
                            judgement.suspicion = f"{sign}, for {scenario}"
                        sceptic.note(scenario, old, judgement, reverse, touched)
                ledger.note(scenario, old, judgement)
                raising |= {position} if judgement.new.raises else set()
                self._refuting |= {position} if judgement.difference else set()
                difference = difference or judgement.difference
                if difference and (rewrite.stop_early or all(tally.counterexample for tally in tallies)):
                    break
        if difference and not any(tally.counterexample for tally in tallies):
            return _broken(rewrite, difference)
        missing = tuple(sorted(self._old.definitions.missing_imports | world.definitions.missing_imports))
        evidence = ledger.evidence(self._job.path, self._obstacle, sceptic.objection if sceptic else lambda tally: "")
        for number, tally in ledger.tallies.items():
            suspect = bool(tally.suspicion or tally.lost or tally.unsettled_write())
            evidence[number] = replace(evidence[number], suspect=suspect)
        return RewriteOutcome(evidence, difference, frozenset(raising), missing)

    def _obstacle(self, need: Need) -> str:
        """Returns why the search found no call that meets a need, or why one that it found fails on CUDA."""
        members = (
            each for start in self._project.holding(need.path, need.line) for each in self._project.outwards(start)
        )
        on_cuda = self._original_failures() if cuda.is_started else []
        return next(filter(None, [*on_cuda, *map(self._plan.obstacles.get, members)]), "")


def _undecided(rewrite: RewriteRequest, reason: str) -> RewriteOutcome:
    return RewriteOutcome(dict.fromkeys(rewrite.spans, Evidence(unmet=reason)))


def _broken(rewrite: RewriteRequest, reason: str) -> RewriteOutcome:
    return RewriteOutcome(dict.fromkeys(rewrite.spans, Evidence(counterexample=reason)), reason)


def _spoilt(ledger: EvidenceLedger, old: Behaviour, reason: str) -> RewriteOutcome:
    """Returns the outcome of a comparison that a failed kernel has ended. It counts against the changes that ran."""
    touched = {number for number, tally in ledger.tallies.items() if tally.is_touched(old.run.trace.hits)}
    guilty, cut_short = Evidence(counterexample=reason), Evidence(unmet=reason, suspect=True)
    evidence = {number: guilty if number in touched or not touched else cut_short for number in ledger.tallies}
    return RewriteOutcome(evidence, reason, spoilt=True)


def _compile(source: SourceFile) -> None:
    """Raises a file's `SyntaxError`. IPython compiles one statement at a time, and lets it await."""
    if is_notebook(source.path):
        for node in source.tree.body:
            compile(ast.Module([node], []), source.path, "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT, dont_inherit=True)
    else:
        compile(source.text, source.path, "exec", dont_inherit=True)


def _parses(sources: Sources, path: str) -> bool:
    try:
        return sources.exists(path) and bool(sources[path].tree)
    except (SyntaxError, ValueError, OSError, RecursionError):
        return False


def _is_simple(source: SourceFile, change: ChangedSpans, job: Job) -> bool:
    """Whether a change only sets a flag or rewrites `a += b`, which is right or wrong whatever the shapes are."""
    if not job.own_edits or job.patient:
        return change.layer_flag and change.is_proved
    lines = {source.line_at(start) for start, _ in change.old}
    holders = (around(source.tree.body, line) for line in lines)
    return change.layer_flag or all(
        each and isinstance(each[-1], ast.AugAssign) and isinstance(each[-1].target, ast.Name) for each in holders
    )
