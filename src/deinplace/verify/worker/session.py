"""A worker's life: find inputs for one file's original, then compare each rewrite that it is sent."""

from __future__ import annotations

import ast
import glob
import os
import pickle
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import torch

from . import reference, shims, tracer
from .branches import Branches
from .entries import Project
from .judging import Behaviour, behaviour, judge
from .messages import Change, Evidence, Found, Job, Outcome, Rewrite
from .modules import describe
from .needs import Need, Needs, extra_probes
from .plan import Goals, Plan
from .planner import Planner
from .recipes import Scenario
from .sources import Source, Sources
from .syntax import last_line, statements
from .world import World

MOST_LIBRARIES = 1000

shims.install()
reference.install()
tracer.install()


def refusal(device: str) -> str:
    if device == "cuda" and not torch.cuda.is_available():
        return f"--device cuda needs a GPU, and torch {torch.__version__} in {sys.executable} finds none"
    return ""


@dataclass
class Tally:
    """The runs that executed one change."""

    inputs: int = 0
    largest_error: float = 0.0
    devices: dict[str, None] = field(default_factory=dict)
    repaired: bool = False
    doubt: str = ""
    """Why some run is no evidence."""
    suspicion: str = ""
    """A difference on unusual inputs."""
    counterexample: str = ""


class Session:
    def __init__(self, job: Job, cache: str, announce: Callable[[str], None]) -> None:
        self._job, self._cache, self._announce = job, cache, announce
        self._preloaded = set(sys.modules)
        self._sources = Sources(job.texts)
        paths = dict.fromkeys(
            [job.path, *(path for change in job.changes for path, _ in change.lines), *job.neighbours]
        )
        self._watched = [path for path in paths if _parses(self._sources, path)]
        self._plan: Plan = pickle.loads(job.known) if job.known else Plan()
        self._behaviours: dict[int, Behaviour] = {}
        self._failure, self._lazy = "", True
        self._needs: list[list[Need]] = []
        shims.scripted_files.add(job.path)

    def search(self) -> Found:
        job = self._job
        if job.path not in self._watched:
            self._failure = f"Python {sys.version.split()[0]} cannot parse the file"
            return Found(b"", ())
        sources = [self._sources[path] for path in self._watched]
        self._project, finder = Project(sources), Needs(sources, original=True)
        self._needs = [self._original_needs(finder, change) for change in job.changes]
        needs = [need for own in self._needs for need in own]
        self._old, self._failure = self._load(self._sources, extra_probes(needs), "loading the file")
        if self._failure or any(
            isinstance(error, (ImportError, AttributeError)) and not isinstance(error, ModuleNotFoundError)
            for *_, error in self._old.definitions.failures
        ):
            self._lazy = False  # a circular import may depend on the order in `__init__.py`
            self._old, self._failure = self._load(self._sources, extra_probes(needs), "loading the file")
        if not (self._failure or self._plan.sought.issuperset(needs)):
            self._plan = Plan(sought=set(needs))
            involved = [own for change, own in zip(job.changes, self._needs) if not _is_simple(sources[0], change, job)]
            simple = set(needs).difference(*involved)
            goals = Goals(self._plan, needs, simple, Branches(self._project, self._sources), job.patient)
            Planner(job, self._old, self._project, goals, self._announce).cover()
        return Found(pickle.dumps(self._plan), self._libraries())

    def _original_needs(self, finder: Needs, change: Change) -> list[Need]:
        source = self._sources[self._job.path]
        needs = finder.of_spans(source, change.old, change.layer_flag)
        if not needs and not change.lines:
            lines = [source.line_at(start) for start, _ in change.old]
            lines += (
                [node.lineno for node in statements(source.tree.body) if node.lineno > lines[-1]][:1] if lines else []
            )
            needs = [need for line in lines for need in finder.near(source, line)]
        for path, line in change.lines:
            needs += (
                finder.of_line(self._sources[path], line) if path in self._watched else [Need(path, line, frozenset())]
            )
        return needs

    def _load(self, sources: Sources, extra: frozenset[str], activity: str) -> tuple[World, str]:
        watched = [path for path in self._watched if sources.exists(path) or path == self._job.path]
        world = World(self._job.root, sources, watched, extra, self._cache, self._lazy)
        if activity in self._job.fatal:
            return world, self._job.fatal[activity]
        self._announce(activity)
        try:
            world.module(self._job.path)
        except BaseException as error:
            return world, f"{activity} fails: {describe(error)}"
        return world, ""

    def _libraries(self) -> tuple[str, ...]:
        """Only installed ones: the server imports them without the guards."""
        roots = tuple(folder + os.sep for folder in sys.path if glob.glob(f"{glob.escape(folder)}/*.dist-info"))

        def is_library(name: str) -> bool:
            file = getattr(sys.modules[name], "__dict__", {}).get("__file__")
            return isinstance(file, str) and file.startswith(roots) and not self._old.owns(name)

        new = (name for name in list(sys.modules) if name not in self._preloaded and name.count(".") < 2)
        return tuple(filter(is_library, new))[:MOST_LIBRARIES]

    def compare(self, rewrite: Rewrite) -> Outcome:
        if self._failure:
            return self._undecided(rewrite, self._failure)
        sources = Sources({**self._job.texts, **rewrite.texts})
        try:
            compile(sources[self._job.path].text, self._job.path, "exec", dont_inherit=True)
        except SyntaxError as error:
            return self._broken(rewrite, f"the new version has a syntax error at line {error.lineno}: {error.msg}")
        watched = [sources[path] for path in self._watched if _parses(sources, path) or path == self._job.path]
        finder, before = Needs(watched, original=False), self._sources[self._job.path]
        needs = {
            number: finder.of_spans(watched[0], spans, False) + finder.rebound_imports(before, watched[0], spans)
            for number, spans in rewrite.spans.items()
        }
        world = self._old
        if rewrite.texts:
            extra = extra_probes(need for own in needs.values() for need in own)
            world, failure = self._load(sources, extra, "loading the new version")
            if failure in self._job.fatal.values():
                return self._undecided(rewrite, failure)
            if failure := failure or self._new_failure(world):
                return self._broken(rewrite, failure)
        return self._run_scenarios(rewrite, world, needs)

    def _new_failure(self, world: World) -> str:
        """A definition that loads only in the original."""

        def failures(version: World) -> list[tuple[str, int, BaseException]]:
            passing = (ModuleNotFoundError, tracer.Stopped, PermissionError)
            return [
                each
                for each in version.definitions.failures
                if each[0] == self._job.path and not isinstance(each[2], passing)
            ]

        before = [type(error) for *_, error in failures(self._old)]
        if len(failures(world)) <= len(before):
            return ""
        _, line, error = min(failures(world), key=lambda each: type(each[2]) in before)
        return f"line {line} of the new version raises {describe(error)} when it is loaded"

    def _undecided(self, rewrite: Rewrite, reason: str) -> Outcome:
        return Outcome(dict.fromkeys(rewrite.spans, Evidence(unmet=reason)))

    def _broken(self, rewrite: Rewrite, reason: str) -> Outcome:
        return Outcome(dict.fromkeys(rewrite.spans, Evidence(counterexample=reason)), reason)

    def _scenarios(self) -> list[Scenario]:
        devices = ["cpu", *["cuda"] * torch.cuda.is_available()] if self._job.device == "auto" else [self._job.device]
        return [
            each._replace(setting=each.setting._replace(device=d)) for d in devices for each in self._plan.scenarios
        ]

    def _run_scenarios(self, rewrite: Rewrite, world: World, new_needs: dict[int, list[Need]]) -> Outcome:
        tallies = {number: Tally() for number in rewrite.spans}
        old_hits, new_hits, raising = set[str](), set[str](), set[int]()
        first_difference = ""
        for position, scenario in enumerate(self._scenarios()):
            if (activity := f"running {scenario.recipe}") in self._job.fatal:
                for tally in tallies.values():
                    tally.doubt = self._job.fatal[activity]
                continue
            self._announce(activity)
            if position not in self._behaviours:
                self._behaviours[position] = behaviour(self._old, scenario)
            old = self._behaviours[position]
            if old.run.error:
                continue
            judgement = judge(self._old, world, scenario, old)
            assert judgement.new is not None
            ran_before, ran_after = old.run.trace.hits, judgement.new.run.trace.hits
            counterexample = judgement.difference and f"{judgement.difference}, for {scenario}"
            if counterexample and scenario.unusual and not self._job.own_edits:
                suspicion, counterexample = (
                    f"the versions differ on an input that may never occur: {counterexample}",
                    "",
                )
            else:
                suspicion = ""
            first_difference = first_difference or counterexample
            raising |= {position} if judgement.new.raises else set()
            for number, tally in tallies.items():
                if not (_touches(self._needs[number], ran_before) or _touches(new_needs[number], ran_after)):
                    continue
                tally.counterexample = tally.counterexample or counterexample
                tally.doubt = tally.doubt or judgement.doubt
                tally.suspicion = tally.suspicion or suspicion
                if not (counterexample or judgement.doubt):
                    tally.inputs += 1
                    tally.largest_error = max(tally.largest_error, judgement.largest_error)
                    tally.devices[scenario.setting.device] = None
                    tally.repaired |= old.raises and not judgement.new.raises
            if counterexample and (rewrite.stop_early or all(tally.counterexample for tally in tallies.values())):
                break
            if not (counterexample or judgement.doubt):
                old_hits |= ran_before
                new_hits |= ran_after
        if first_difference and not any(tally.counterexample for tally in tallies.values()):
            return self._broken(rewrite, first_difference)
        evidence = {}
        for number, tally in tallies.items():
            unmet = tally.suspicion or self._unmet(self._needs[number], old_hits | _built(self._old), tally, True)
            unmet = unmet or self._unmet(new_needs[number], new_hits | _built(world), tally, False)
            evidence[number] = Evidence(unmet, _summary(tally), tally.repaired, tally.counterexample)
        missing = tuple(sorted(self._old.definitions.missing_imports | world.definitions.missing_imports))
        return Outcome(evidence, first_difference, frozenset(raising), missing)

    def _unmet(self, needs: Sequence[Need], hits: set[str], tally: Tally, original: bool) -> str:
        need = next((need for need in needs if not (need.optional or need.met(hits))), None)
        if need is None:
            return ""
        if tally.doubt:
            return tally.doubt
        if not original:
            return f"in the new version, {need.describe(self._job.path)}"
        members = [
            m
            for start in self._project.holding(need.path, need.line)
            for level in self._project.levels(start)
            for m in level
        ]
        obstacle = next((self._plan.obstacles[member] for member in members if member in self._plan.obstacles), "")
        return "; ".join(filter(None, [need.describe(self._job.path), obstacle]))


def _parses(sources: Sources, path: str) -> bool:
    try:
        return sources.exists(path) and bool(sources[path].tree)
    except (SyntaxError, ValueError, OSError, RecursionError):
        return False


def _is_simple(source: Source, change: Change, job: Job) -> bool:
    """A flag, or `a += b` turned into `a = a + b`: whether that is right depends on aliases, and not on shapes."""
    if not job.own_edits or job.patient:
        return False
    lines = {source.line_at(start) for start, _ in change.old}
    holders = (
        [node for node in statements(source.tree.body) if node.lineno <= line <= last_line(node)] for line in lines
    )
    return change.layer_flag or all(
        each and isinstance(each[-1], ast.AugAssign) and isinstance(each[-1].target, ast.Name) for each in holders
    )


def _touches(needs: Sequence[Need], hits: set[str]) -> bool:
    return any(not need.probes.isdisjoint(hits) or need.only_after in hits for need in needs)


def _built(world: World) -> set[str]:
    """The layers built while loading, which a run still has to call."""
    return {name for name in world.definitions.hits if name.endswith(tracer.BUILT)}


def _summary(tally: Tally) -> str:
    if not tally.inputs:
        return "both versions load"
    runs = f"{tally.inputs} run{'s' * (tally.inputs > 1)} on {' and '.join(tally.devices)}"
    return f"{runs}, largest relative error {tally.largest_error:.1g}" if tally.largest_error else f"{runs}, identical"
