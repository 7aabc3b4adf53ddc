"""Finds what stands against a change that no analysis has judged, although the versions agree."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from ..execution.recipes import Scenario
from ..execution.watch.effects import Effects
from ..execution.watch.rewrite import Sight
from ..execution.watch.writes import Exposure
from ..process.probe import ARM, Probe
from ..reading.flows import givers, may_hold
from ..reading.needs import Need
from ..reading.probes import arms, probe
from ..reading.syntax import FUNCTIONS, around, assigned, mentions, own_nodes, statements
from .disturbing import Disturber
from .judging import Behaviour, Judgement
from .ledger import Tally
from .outsiders import UntestedUsers, Version

CHANGE_THE_FORM = frozenset(
    {"t_", "transpose_", "squeeze_", "unsqueeze_", "swapaxes_", "swapdims_", "as_strided_", "detach_", "requires_grad_"}
)


@dataclass
class Side:
    """What the runs showed about one version."""

    name: str
    version: Version
    hits: set[Probe]
    effects: Effects = field(default_factory=Effects)
    own_writes: defaultdict[Tally, set[Exposure]] = field(default_factory=lambda: defaultdict(set))
    """The writes that the other version does not make."""
    holders: defaultdict[Tally, set[tuple[Probe, str]]] = field(default_factory=lambda: defaultdict(set))
    """The variables that may hold memory which only the other version overwrites, each after a statement."""

    def augmented_arguments(self, tally: Tally) -> Iterator[str]:
        """Yields each undeclared parameter that may be the target of a changed `+=` or its kin in the original."""
        for path, line in {each.place for need in tally.old_needs if need.writes for each in need.probes}:
            function, statement = self._at(path, line)
            if function and isinstance(statement, ast.AugAssign) and isinstance(statement.target, ast.Name):
                given = function.args.args[: -len(function.args.defaults) or None]
                held = may_hold(function, statement.target.id)
                yield from (each.arg for each in given if each.arg in held and not each.annotation)

    def reformed_arguments(self, needs: Iterable[Need]) -> Iterator[Exposure]:
        """Yields the changed statements that may alter an argument's form. No watch sees them: they write no bytes."""
        for name in {name for need in needs for name in need.probes if name.place[0] in self.version.sources}:
            function, statement = self._at(*name.place)
            if not (function and statement):
                continue
            for node in own_nodes(statement):
                if (
                    isinstance(node, ast.Attribute)
                    and node.attr in CHANGE_THE_FORM
                    and isinstance(node.value, ast.Name)
                ):
                    held = may_hold(function, node.value.id)
                    if any(each.arg in held for each in function.args.args):
                        yield Exposure(frozenset({name}), frozenset({name}), passed_a_layer=False)

    def unseen_reads(self, tally: Tally) -> Iterator[str]:
        """Describes each branch that did not run, and that uses a variable which may hold overwritten memory."""
        for start, variable in sorted(self.holders[tally]):
            path, line = start.place
            source = self.version.sources[path]
            function, _ = self._at(path, line)
            for node in statements((function or source.tree).body):
                if node.lineno < line or isinstance(node, ast.Raise) or variable not in mentions(own_nodes(node)):
                    continue
                parts = [probe(path, arm, ARM) for _, arm in arms(source, node) if variable in mentions(ast.walk(arm))]
                if any(_picks_from(part, variable) for part in own_nodes(node)):
                    yield (
                        f"`{variable}` may hold memory that only one version overwrites, "
                        f"and line {node.lineno} of {self.name} may take another of its entries"
                    )
                elif not self.hits.issuperset([probe(path, node), *parts]):
                    yield (
                        f"`{variable}` may hold memory that only one version overwrites, "
                        f"and its use at line {node.lineno} of {self.name} did not run"
                    )

    def unseen_bindings(self, tally: Tally) -> Iterator[str]:
        """Describes each branch that did not run, and that may give a write of this version alone another tensor."""
        places = {name.place for exposure in self.own_writes[tally] for name in exposure.causes if name}
        for path, line in sorted(place for place in places if place[0] in self.version.sources):
            function, write = self._at(path, line)
            if not (function and write):
                continue
            targets = assigned(write) if isinstance(write, ast.AugAssign) else mentions(own_nodes(write))
            for node in givers(function, targets, line):
                parts = (probe(path, arm, ARM) for _, arm in arms(self.version.sources[path], node))
                if not self.hits.issuperset([probe(path, node), *parts]):
                    yield (
                        f"only one version writes to the tensor at line {line}, "
                        f"and line {node.lineno} of {self.name} may choose another in a way that did not run"
                    )

    def _at(self, path: str, line: int) -> tuple[ast.FunctionDef | ast.AsyncFunctionDef | None, ast.stmt | None]:
        """Returns the innermost function and the innermost statement around a line."""
        outer = around(self.version.sources[path].tree.body, line)[::-1]
        return next((node for node in outer if isinstance(node, FUNCTIONS)), None), next(iter(outer), None)


def _picks_from(node: ast.AST, variable: str) -> bool:
    """Whether it reads an entry of a variable by a key that may be another in another run."""
    if not (isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Load)):
        return False
    is_computed = not isinstance(node.slice, (ast.Tuple, ast.Slice)) and bool(mentions(ast.walk(node.slice)))
    return is_computed and getattr(node.value, "id", "") == variable


class Sceptic:
    def __init__(self, old: Side, new: Side, disturber: Disturber, outsiders: UntestedUsers) -> None:
        self._old, self._new, self._disturber, self._outsiders = old, new, disturber, outsiders

    def note(
        self, scenario: Scenario, old: Behaviour, judgement: Judgement, reverse: Sight, touched: Sequence[Tally]
    ) -> None:
        """Records a scenario in which both versions agree. The `reverse` watch followed the new version's writes."""
        self._old.hits |= old.run.trace.hits
        self._new.hits |= judgement.new.run.trace.hits
        for sight, writer, other in ((judgement.sight, self._old, self._new), (reverse, self._new, self._old)):
            for tally in touched:
                other.holders[tally] |= sight.holders
            for exposure in sight.dropped:
                behind = [tally for tally in touched if writer is self._old and tally.probes() & exposure.causes]
                for tally in behind or touched:
                    writer.own_writes[tally].add(exposure)
        if not scenario.trial:
            self._old.effects.update(judgement.sight.effects[0])
            self._new.effects.update(judgement.sight.effects[1])
            self._disturber.note(scenario, old, judgement)

    def objection(self, tally: Tally) -> str:
        return next(filter(None, self._objections(tally)), "")

    def _objections(self, tally: Tally) -> Iterator[str]:
        yield self._disturber.objection({need.line for need in tally.new_needs})
        if tally.writes and not (self._old.own_writes[tally] or self._new.own_writes[tally]):
            yield "the versions treat a helper's arguments differently, and no run of a caller led to that write"
        for name in () if tally.watched else self._old.augmented_arguments(tally):
            yield f"a caller may pass a tensor as `{name}` and see it written to, and no run passed one"
        for side, other in ((self._old, self._new), (self._new, self._old)):
            reformed = side.reformed_arguments(tally.old_needs if side is self._old else tally.new_needs)
            yield self._outsiders.objection({*side.own_writes[tally], *reformed}, side.version, self._old.hits)
            yield from side.unseen_reads(tally)
            yield from side.unseen_bindings(tally)
            for act in side.effects.untested(other.effects) if tally.runs else ():
                place = f" at line {act.probe.line}" if act.probe else ""
                yield f"{act.what}{place} is only in {side.name}, and no input gave it an effect"
