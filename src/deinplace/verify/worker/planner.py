"""Chooses the scenarios for a file: calls that between them execute every change."""

from __future__ import annotations

import ast
import glob
import inspect
import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import torch
from torch import nn

from . import tracer, variants
from .building import resolve
from .entries import BUILT, SCRIPT, Member, Project
from .guesses import EMPTY, Guesser, callee, documented, parameters
from .messages import Job
from .modules import describe
from .needs import Need
from .probes import ARM, arms, line_of, probe
from .recipes import TARGET, Place, Scenario, Setting, Spec
from .repairs import without_arguments
from .running import Limits, Run
from .search import Budget, Searcher
from .survey import Sample, Survey
from .syntax import FUNCTIONS, last_line, mentions, own_nodes, statements
from .usage import feeding, methods
from .world import World

LIGHT = Limits(work=1.5e5, weights=4e5)
HEAVY = Limits(work=4e6, weights=1.5e8)
SMALL_RUN = 1.2e4
"""A run with less work than this is repeated in every setting."""
CALLERS_PER_LEVEL = 3
MOST_OPTIONS = 3


@dataclass
class Plan:
    scenarios: list[Scenario] = field(default_factory=list)
    hits: set[str] = field(default_factory=set)
    """Of runs that can count as evidence."""
    obstacles: dict[Member, str] = field(default_factory=dict)
    tried: set[Member] = field(default_factory=set)
    sought: set[Need] = field(default_factory=set)


class Planner:
    def __init__(
        self, job: Job, world: World, project: Project, plan: Plan, simple: set[Need], announce: Callable[[str], None]
    ) -> None:
        """The `simple` needs are those of changes whose effect does not depend on shapes or values."""
        self._job, self._world, self._project, self._plan = job, world, project, plan
        self._simple, self._announce = simple, announce
        self._guesser, self._survey = Guesser(world), Survey(world, project)
        self._effort = 4.0 if job.patient else 1.0
        self._budget = Budget(2.5e6 * self._effort)
        self._needs: list[Need] = []

    def cover(self, needs: Iterable[Need]) -> None:
        self._needs = list(needs)
        groups: dict[Member, list[Need]] = {}
        for need in self._needs:
            if need not in self._plan.sought:
                for member in self._project.holding(need.path, need.line):
                    groups.setdefault(member, []).append(need)
        self._plan.sought.update(self._needs)
        if self._job.captured and groups:
            self._replay_recorded({m for member in groups for level in self._project.levels(member) for m in level})
        for member, group in groups.items():
            self._guess(member, group)
        for member, group in groups.items():
            if self._unmet(group):
                self._learn_from_parents(member, group)
        for member, group in groups.items():
            for script in (m for level in self._project.levels(member) for m in level if m.name == SCRIPT):
                if self._unmet(group):
                    self._enter(script, group, 2e5)

    def _unmet(self, needs: list[Need]) -> list[Need]:
        hits = self._plan.hits | self._world.definitions.hits
        return [need for need in needs if not need.met(hits)]

    def _callable(self, level: list[Member]) -> list[Member]:
        return [m for m in level if m.name != SCRIPT and m.method not in BUILT and m not in self._project.variables]

    def _guess(self, member: Member, needs: list[Need]) -> None:
        """A layer is called on its own, where nothing dilutes a difference. Any helper is called by its callers."""
        if member.name == SCRIPT:
            if any(line_of(name) == need.line for need in needs for name in need.probes):
                self._enter(member, needs, 5e5)
            return
        levels = [found for level in self._project.levels(member) if (found := self._callable(level))]
        own = [m for level in levels[:2] for m in level if m[:2] == member[:2] and m.method == "forward"]
        for entry in own:
            self._enter(entry, needs, 2e5 if self._project.is_helper(entry) else 6e5)
        reached = False
        for depth, level in reversed(list(enumerate(levels))):
            roots = [entry for entry in level if not self._project.is_helper(entry)]
            for entry in list(dict.fromkeys([*roots, *level]))[: CALLERS_PER_LEVEL * (1 if depth else 3)]:
                if self._unmet(needs) or (entry in roots and (self._job.patient or not reached)):
                    share = 6e5 if not depth else 1e5 if self._unmet(needs) else 2.5e4
                    reached |= self._enter(entry, needs, share)
        if self._unmet(needs) and member.method in BUILT:
            self._enter(member, needs, 5e4)

    def _enter(self, member: Member, needs: list[Need], share: float) -> bool:
        if member in self._plan.tried or not self._budget:
            return False
        self._plan.tried.add(member)
        start = self._start(member)
        return start is not None and self._pursue(member, start, needs, self._budget.share(share * self._effort), LIGHT)

    def _start(self, member: Member) -> Spec | None:
        """A first recipe, without the call's arguments."""
        if self._is_fatal(member):
            return None
        if member.name == SCRIPT:
            return Spec("script", member.path)
        try:
            target = resolve(self._world, member[:2])
            if not member.method:
                return _call(Spec("ref", member[:2]), "") if inspect.isroutine(inspect.unwrap(target)) else None
            if issubclass(target, torch.autograd.Function):
                return _call(Spec("ref", member[:2]), "apply")
            if isinstance(inspect.getattr_static(target, member.method, None), (staticmethod, classmethod)):
                return _call(Spec("ref", (member.path, f"{member.name}.{member.method}")), "")
            method = "__call__" if member.method == "forward" and not hasattr(target, "forward") else member.method
            if method not in dir(target) or getattr(target, method) is nn.Module.forward:
                return None
            return _call(self._guesser.make(member[:2]), None if method in BUILT else method)
        except BaseException as error:
            self._plan.obstacles[member] = (
                f"{_title(member)} cannot be loaded: {self._stub_reason(member) or describe(error)}"
            )
            return None

    def _stub_reason(self, member: Member) -> str:
        found = next(
            (vars(module).get(member.name) for module in self._world.loaded() if module.__file__ == member.path), None
        )
        return str(getattr(found, "__dict__", {}).get("_reason", ""))

    def _is_fatal(self, member: Member) -> bool:
        if reason := self._job.fatal.get(_title(member)):
            self._plan.obstacles[member] = reason
        self._announce(_title(member))
        return bool(reason)

    def _pursue(self, member: Member, start: Spec, needs: list[Need], budget: Budget, limits: Limits) -> bool:
        lines = frozenset(need.line for need in self._needs if need.path == member.path)
        searcher = Searcher(self._world, self._guesser, Setting(seed=self._job.seed), limits, lines)
        found = searcher.solve(start, budget)
        if found and start.value == "" and isinstance(found[1].result, nn.Module):  # a factory
            (_, function), *arguments = found[0].parts
            found = searcher.solve(_call(Spec("make", function.value, tuple(arguments)), "forward"), budget) or found
        if not found and searcher.obstacle and not isinstance(searcher.obstacle, tracer.Stopped):
            searcher.setting = searcher.setting._replace(training=False, shake_weights=False)
            found = searcher.solve(start, self._budget.share(2e4))
        if not found:
            if searcher.obstacle:
                self._plan.obstacles[member] = f"no call of {_title(member)} succeeded: {describe(searcher.obstacle)}"
            return False
        recipe, run = found
        helper = self._project.is_helper(member) or self._is_called_by_base(member, run)
        if limits is HEAVY and not self._adds(run):
            self._vary_options(searcher, recipe, run, helper, thorough=False)
            return True
        thorough = any(need not in self._simple and not need.probes.isdisjoint(run.trace.hits) for need in self._needs)
        thorough = thorough or (not self._simple.issuperset(needs) and bool(self._unmet(needs)))
        if thorough and run.trace.work < SMALL_RUN:
            recipe, run = variants.natural(searcher, recipe, run, _documented(recipe, run), self._budget.share(5e4))
        self._add(recipe, run, searcher.setting, helper, thorough, first=True)
        self._vary_options(searcher, recipe, run, helper, thorough)
        if thorough and run.trace.work < SMALL_RUN:
            self._vary_shapes(searcher, recipe, run, helper)
        return True

    def _is_called_by_base(self, member: Member, run: Run) -> bool:
        is_special = member.method in ("", "forward") or isinstance(run.built, type)
        return not is_special and any(
            member.method in each.__code__.co_names and each.__name__ != member.method
            for each in methods(type(run.built))
        )

    def _adds(self, run: Run) -> bool:
        hits = self._plan.hits | run.trace.hits | self._world.definitions.hits
        return any(need.met(hits) for need in self._unmet(self._needs))

    def _add(self, recipe: Spec, run: Run, base: Setting, helper: bool, thorough: bool, first: bool = False) -> None:
        settings, is_small = [base], run.trace.work < SMALL_RUN
        has_modes = any(spec.kind in ("make", "pickled") for _, spec in recipe.walk()) and base.training
        if first and recipe.kind == "call" and (is_small or self._job.patient) and recipe.at((TARGET,)).kind != "ref":
            settings.append(base._replace(calls=2, seed=base.seed + 1))
        elif first and thorough and recipe.kind == "call":
            settings.append(base._replace(calls=2, seed=base.seed + 1))
        if has_modes and (is_small or self._job.patient):
            settings.append(base._replace(training=False, seed=base.seed + 2))
        if thorough and is_small and recipe.tensors():
            styles = ("small", "large", "transposed") if first else ("large",)
            settings += [base._replace(data=data, seed=base.seed + 3 + n) for n, data in enumerate(styles)]
        self._plan.scenarios += [
            Scenario(recipe, setting, helper, setting.data == "transposed") for setting in settings
        ]
        if not (helper and run.mutates_arguments):
            self._plan.hits |= run.trace.hits

    def _vary_shapes(self, searcher: Searcher, recipe: Spec, run: Run, helper: bool) -> None:
        budget = self._budget.share(1.2e5 * self._effort**0.5)
        uneven = list(variants.uneven(searcher, recipe, budget))
        unusual = [] if helper else variants.reshaped((uneven or [recipe])[0], _documented(recipe, run))
        for other in {repr(each): each for each in (*uneven, *unusual) if each != recipe}.values():
            _, other_run = searcher.attempt(other, budget)
            if other_run.error is None and other in uneven:
                self._add(other, other_run, searcher.setting, helper, thorough=True)
            elif other_run.error is None:
                self._plan.scenarios.append(Scenario(other, searcher.setting, helper, unusual=True))

    def _vary_options(self, searcher: Searcher, recipe: Spec, run: Run, helper: bool, thorough: bool) -> None:
        """Changes one optional argument at a time, and goes on from those that reach new code."""
        budget = self._budget.share((1e5 if searcher.limits is LIGHT else 5e5) * self._effort)
        seen, pending = set(run.trace.hits), [(recipe, run)]
        for base, base_run in pending:
            for place in self._deciding(base, base_run, thorough):
                options = self._guesser.options_at(base, place, base_run.built)
                for option in [each for each in options if repr(each) != repr(base.at(place))][:MOST_OPTIONS]:
                    if not budget or not self._open_branches(seen, thorough):
                        return
                    changed = base.put(place, option)
                    retry = budget.share(base_run.trace.work * (25 if self._unmet(self._needs) else 6))
                    found = searcher.solve(
                        without_arguments(changed) if option.kind == "size" and place[0] == TARGET else changed, retry
                    )
                    if found and (new := found[1].trace.hits - seen):
                        if self._adds(found[1]) or new & self._open_branches(seen, thorough):
                            self._add(*found, searcher.setting, helper, thorough)
                        seen |= new
                        pending.append(found)

    def _open_branches(self, seen: set[str], thorough: bool) -> set[str]:
        """What has not run in the functions that did and that hold a change."""
        wanted: set[str] = set()
        unmet = self._unmet(self._needs)
        for need in self._needs:
            source = self._world.sources[need.path]
            if need in unmet and not need.only_after and self._was_entered(need, seen):
                wanted |= need.probes
            if thorough and need not in self._simple:
                for node in self._body(need) if self._was_entered(need, seen) else ():
                    if not isinstance(node, ast.Raise):
                        wanted |= {
                            probe(need.path, node),
                            *(probe(need.path, arm, ARM) for _, arm in arms(source, node)),
                        }
        return wanted - seen

    def _body(self, need: Need) -> list[ast.stmt]:
        nodes = [
            node
            for member in self._project.holding(need.path, need.line)
            for node in self._project.nodes.get(member, ())
        ]
        return [
            inner
            for node in nodes
            if isinstance(node, FUNCTIONS)
            for inner in statements(node.body)
            if not isinstance(getattr(inner, "value", None), ast.Constant) or not isinstance(inner, ast.Expr)
        ]

    def _was_entered(self, need: Need, seen: set[str]) -> bool:
        """Whether the function ran, or another method of its class."""
        for member in self._project.holding(need.path, need.line):
            nodes = (node for other, nodes in self._project.nodes.items() if other[:2] == member[:2] for node in nodes)
            if any(
                probe(need.path, first) in seen
                for node in nodes
                if isinstance(node, FUNCTIONS)
                for first in node.body[:2]
            ):
                return True
        return False

    def _conditions(self, need: Need, only_around: bool) -> list[str]:
        """The names that decide whether a need's line runs, nearest first."""
        found: list[str] = []
        for member in self._project.holding(need.path, need.line):
            family = [
                n
                for other, nodes in self._project.nodes.items()
                if other[:2] == member[:2]
                for n in nodes
                if isinstance(n, FUNCTIONS)
            ]
            for around in (True, False):
                for function in family:
                    for node in statements(function.body):
                        holds = node.lineno <= need.line <= last_line(node)
                        if holds != around or (only_around and not around):
                            continue
                        tests = [
                            getattr(each, "test", None) or getattr(each, "iter", None)
                            for each in own_nodes(node)
                            if not isinstance(each, ast.Assert)
                        ]
                        found += sorted(mentions(inner for test in tests if test for inner in ast.walk(test)))
                for function in [*family, *family]:
                    for name in list(dict.fromkeys(found)):
                        found += [each for each in feeding(function, {name}, last_line(function)) if each not in found]
        return list(dict.fromkeys(name.lstrip(".") for name in found))

    def _deciding(self, recipe: Spec, run: Run, thorough: bool) -> list[Place]:
        """The arguments that may open a branch."""
        unmet = self._unmet(self._needs)
        needs = [need for need in self._needs if (need in unmet or (thorough and need not in self._simple))]
        needs = {(need.path, need.line): need for need in needs if self._was_entered(need, run.trace.hits)}.values()
        names = list(
            dict.fromkeys(name for around in (True, False) for need in needs for name in self._conditions(need, around))
        )
        places = [
            place
            for place, spec in recipe.walk()
            if place and isinstance(place[-1], str) and spec.kind in ("omit", "const", "size")
        ]
        return sorted(
            (place for place in places if place[-1].lstrip("=") in names),
            key=lambda place: names.index(place[-1].lstrip("=")),
        )

    def _learn_from_parents(self, member: Member, needs: list[Need]) -> None:
        """Replays classes with the arguments that the file's own factories give them."""
        entries = [entry for level in self._project.levels(member) for entry in self._callable(level)]
        wanted = {word for need in self._unmet(needs) for word in self._conditions(need, only_around=True)}
        wanted |= {word for entry in entries[:4] for word in (entry.name, *entry.name.split("_"))}
        others = [m for m in self._project.nodes if not m.method and m.path == member.path]
        factories = [
            each for each in dict.fromkeys([*entries, *self._callable(others)]) if self._needs_no_arguments(each)
        ]
        budget, replayed = self._budget.share(1.5e6 * self._effort), set[str]()
        for _ in range(int(3 * self._effort) + 1):
            for entry in entries:
                for sample in self._promising(entry, needs, replayed, budget):
                    if not (self._unmet(needs) and budget) or self._is_fatal(entry):
                        break
                    limits = LIGHT if sample.weights < LIGHT.weights / 4 else HEAVY
                    self._pursue(
                        entry,
                        _call(sample.make, entry.method or "forward"),
                        needs,
                        budget.share(1e5 + 0.2 * sample.weights),
                        limits,
                    )
            factory = self._survey.next_factory(factories, wanted)
            if not (factory and budget and self._unmet(needs)):
                return
            if not self._is_fatal(factory):
                self._survey.build(factory, budget)

    def _promising(self, entry: Member, needs: list[Need], replayed: set[str], budget: Budget) -> Iterator[Sample]:
        samples = sorted(self._survey.samples.get(entry[:2], {}).values(), key=lambda sample: sample.weights)
        built = {line_of(name) for need in self._unmet(needs) for name in need.probes}
        reaching = [sample for sample in samples if built & {line_of(name) for name in sample.hits}]
        for sample in (reaching or samples)[:3]:
            is_first = not any(key.startswith(repr(entry)) for key in replayed)
            key = f"{entry!r}{sample.make!r}"
            if key in replayed or not (is_first or reaching or sample.weights < 2e6) or not self._unmet(needs):
                continue
            if not entry.method and any(key.startswith("factory") for key in replayed) and not reaching:
                continue
            replayed.update([key, *["factory"] * (not entry.method)])
            if sample.weights > LIGHT.weights:
                yield from self._survey.shrunk(sample, budget)
            yield sample

    def _needs_no_arguments(self, member: Member) -> bool:
        if member.method not in ("", "forward") or member.name.startswith("_"):
            return False
        try:
            target = resolve(self._world, member[:2])
            return callable(target) and all(each.default is not EMPTY or each.key == "*" for each in parameters(target))
        except BaseException:
            return False

    def _replay_recorded(self, members: set[Member]) -> None:
        """Adds the calls that `--run` saw of these functions."""
        searcher = Searcher(self._world, self._guesser, Setting(seed=self._job.seed), HEAVY)
        for path in sorted(
            glob.glob(os.path.join(glob.escape(self._job.captured), "*.call")), key=lambda path: path[-11:]
        ):
            with open(path, "rb") as file:
                home, name = pickle.load(file)
                member = next((m for m in sorted(members) if m.path == home and name == (m.method or m.name)), None)
                if member is None or self._is_fatal(member):
                    continue
                recipe, run = searcher.attempt(pickle.load(file), self._budget.share(0))
            if run.error is None and all(repr(recipe) != repr(known.recipe) for known in self._plan.scenarios):
                self._plan.tried.add(member)
                self._add(recipe, run, searcher.setting, self._project.is_helper(member), thorough=False, first=True)


def _call(target: Spec, method: str | None) -> Spec:
    return Spec("call", method, ((TARGET, target),))


def _documented(recipe: Spec, run: Run) -> set[Place]:
    function = callee(run.built, recipe.value) if recipe.kind == "call" and recipe.value is not None else None
    return {(key,) for key, _ in recipe.parts if documented(function, key)}


def _title(member: Member) -> str:
    return f"`{member.name}{member.method and '.' + member.method}`" if member.name else "the top-level code"
