"""One activation of a function: its variables, its gradient mode, and the sites that it writes."""

from __future__ import annotations

import ast
from abc import abstractmethod
from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from deinplace.analysis.domain.pieces import apart
from deinplace.analysis.domain.values import (
    ANY_ENTRY,
    ARRAY,
    GAPS,
    GRAD,
    HIDDEN,
    HOOKED,
    LEAF,
    LEAF_BY_HOOK,
    LIKELY,
    MAY_BE_EXACT,
    NOTHING,
    OPAQUE,
    OVERLAPPING,
    PERHAPS_NO_LEAF,
    SCOPE,
    SOMETHING_PLAIN,
    SPLIT,
    STRIDED,
    UNSEEN,
    Cell,
    Flag,
    Obj,
    Value,
    fresh,
    holding,
    join,
    join_all,
)
from deinplace.analysis.limits import MAX_OBJECTS
from deinplace.analysis.machine.budget import TooComplex
from deinplace.analysis.machine.ledger import Event
from deinplace.analysis.machine.memory import Memory
from deinplace.analysis.machine.program import Program
from deinplace.analysis.machine.state import State
from deinplace.records.reasons import Doubt, ReasonKind
from deinplace.records.verdicts import DoubtKind
from deinplace.symbols.definitions import Function, Module
from deinplace.symbols.scopes import Scope
from deinplace.torchfacts.promotion import BOOL, INTEGERS
from deinplace.torchfacts.tables import GradMode

OUTER = "#outer"  # the parameter, and the cell of a scope, that holds the enclosing scope


def context_names(function: Function) -> list[str]:
    """Returns what each position of a call's context stands for."""
    return [*(parameter.arg for parameter in function.parameters), OUTER]


class Argument(NamedTuple):
    value: Value
    node: ast.expr | None = None
    starred: bool = False


@dataclass(slots=True)
class Call:
    positional: list[Argument]
    keywords: dict[str, Argument] = field(default_factory=dict)
    node: ast.Call | None = None
    more_keywords: Value = NOTHING
    """Values passed under names that are not known."""
    optional: frozenset[str] = frozenset()
    """Keywords that came from a dict, and may be absent."""
    rebound: Collection[Cell] = ()
    """Where the result would go, if the call is a statement that only writes its first argument."""

    @property
    def values(self) -> list[Value]:
        return [argument.value for argument in (*self.positional, *self.keywords.values())] + [self.more_keywords]

    @property
    def first(self) -> Argument:
        return next(iter([*self.positional, *self.keywords.values()]), Argument(NOTHING))

    def after(self, receiver: Argument) -> Call:
        return Call(
            [receiver, *self.positional], self.keywords, self.node, self.more_keywords, self.optional, self.rebound
        )

    def named(self, name: str, parameters: tuple[str, ...]) -> Argument | None:
        if name in parameters and (index := parameters.index(name)) < len(self.positional):
            return self.positional[index]
        return self.keywords.get(name)


class Frame(Memory):
    def __init__(self, program: Program, module: Module, function: Function | None, scope: Scope) -> None:
        super().__init__(program, module)
        self.function, self.scope = function, scope
        self.grad: GradMode = "on"
        self.guards: frozenset[Flag] | None = None  # the flags under whose `if` the code runs
        self.captured = Obj(SCOPE)  # the variables that nested functions can see
        self.outer = NOTHING
        self.versions: dict[str, Hashable] = {f".{name}": None for name in scope.attributes_set}
        self.chain: dict[ast.AST, ast.AST] = {}  # each link of a statement `x.a_().b_()`, to the whole
        self.statement: ast.Expr | None = None  # the latest call that stands as a statement
        self.leaf_sources: dict[Obj, ast.Call] = {}  # the calls whose results a hook may make leaves
        self.read_later: set[str] = set()  # variables that something lazy may read at any time
        self.drained: set[ast.expr] = set()  # lazy expressions that are used up at once
        self.is_guessing = False  # the method being called may be another class's, of the same name as a tensor's
        self.switches_grad = False
        self.mixes_modes = False  # a tensor that it made may have a history which the present mode would not give it
        self.yields_without_grad = False  # its caller then goes on in that mode
        self.suspended_at = 0  # the time of the latest `yield`
        self.ends_graph = False
        self.live = True  # false after `return`, `raise`, `break` and `continue`
        self.yielded = NOTHING

    @property
    def gradient_trait(self) -> int:
        """`GRAD` if a result made here can need a gradient, and else no trait."""
        return 0 if self.grad == "off" else GRAD

    def live_states(self) -> list[State]:
        """Returns the state, unless its path has ended."""
        return [self.state] if self.live else []

    def resume(self, states: list[State]) -> None:
        """Goes on from the join of some paths, if there are any."""
        self.live = bool(states)
        if states:
            self.state, *others = states
            for other in others:
                self.state.absorb(other, self.initial)

    @abstractmethod
    def eval(self, node: ast.expr) -> Value: ...

    @abstractmethod
    def invoke(self, callee: Value, call: Call) -> Value: ...

    @abstractmethod
    def assign(self, target: ast.expr, value: Value) -> None: ...

    def drops(self, call: Call) -> bool:
        """Whether the call stands as a statement, and so is made for its effect."""
        return self.statement is not None and self.statement.value is call.node

    def note_call(self, function: Function) -> None:
        if self.function is not function and not self.simulated:
            self.program.sightings.callers.setdefault(function, set()).add((self.function, self.grad))

    def note_supplied_layer(self) -> None:
        """Notes a call of something that a caller passed in. The project may show what that is."""
        if self.judged and self.function:
            self.program.sightings.given_layers.add(self.function.owner or self.function)

    def switch_grad(self, mode: GradMode) -> None:
        """Sets the gradient mode from here on, for the function's callers too."""
        self.grad, self.switches_grad = mode, mode != "on"
        self.mixes_modes = True

    # Variables

    def cells_of(self, name: str) -> list[Cell]:
        """Returns the cells in which a name lives. A global has none."""
        if name in self.state.variables:
            return [(None, name)]
        if name in self.scope.local:
            return [(self.captured, name) if self.function and name in self.scope.captured else (None, name)]
        outer, scopes = self.function.outer if self.function else None, self.outer
        while outer and name not in self.scope.declared_global:
            if name in outer.scope.local:
                return [(obj, name) for obj in scopes.objects]
            outer, scopes = outer.outer, join_all(self.peek(obj, OUTER) or NOTHING for obj in scopes.objects)
        return []

    def lookup(self, name: str, *, only_shape: bool = False) -> Value:
        if (value := self.state.variables.get(name)) is not None:
            if self.state.stale:
                self.observe((None, name), only_shape=only_shape)
            return value
        cells = self.cells_of(name)
        found = [value for obj, key in cells if obj and (value := self.load(obj, key))]
        if found:
            value = join_all(found)  # an earlier call may have changed a `nonlocal`
            return join(value, SOMETHING_PLAIN) if name in self.scope.nonlocal_names and value.atoms else value
        enclosed = self.function and (name in self.scope.local or self.function.encloses(name))
        return fresh(OPAQUE, sharing=UNSEEN) if enclosed else self.program.globals.lookup(self.module, name)

    def bind(self, name: str, value: Value) -> None:
        if not value.traits & LIKELY and value.has(OPAQUE) and self.scope.is_used_as_tensor(name):
            value = value.with_traits(LIKELY)
        if len(value.objects) > MAX_OBJECTS:
            raise TooComplex
        if name in self.read_later:
            self.keep(value, doubtful=False)
        cells = self.cells_of(name)
        if cells == [(None, name)]:
            self.versions[name] = object()
        for obj, _ in cells:
            if obj:
                self.put(obj, name, value, replace=len(cells) == 1)
            else:
                self.state.variables[name] = value
                if self.state.stale:
                    self.state.stale.pop((None, name), None)
        if not cells:
            self.publish(value, doubtful=False)
        elif self.function is None and name in self.scope.captured:
            self.keep(value.only(obj for obj in value.objects if obj.is_buffer), doubtful=True)

    def read_variables_later(self, names: Iterable[str]) -> None:
        """Lets code that is not followed read some variables, now or at any later time."""
        for name in names:
            self.read_later.add(name)
            if self.cells_of(name):
                self.keep(self.lookup(name), doubtful=False)

    def new(self, kind: Hashable, cells: dict[Hashable, Value]) -> Value:
        """Returns an object whose cells hold no tensor directly, and so need no place in the state."""
        obj = Obj(kind)
        obj.children = cells
        return holding(obj)

    # Sites

    def overwrite(
        self,
        site: ast.AST,
        target: Value,
        operand: Value = NOTHING,
        rebound: Collection[Cell] = (),
        *,
        is_tensor: bool = False,
        reshapes: bool = False,
    ) -> None:
        """Records a write that the source spells out."""
        site = self.chain.get(site, site)
        if self.guards is not None:
            if self.judged:
                self.ledger.facts[site].deliberate = True
            self.overwrite_by_flag(self.guards or frozenset({Flag(None)}), target, rebound)
            return
        if self.judged:
            facts = self.ledger.facts[site]
            facts.unbound |= not rebound
            facts.on_tensor |= is_tensor or target.tensor_like
            facts.on_other |= any(obj.kind == ARRAY or not obj.is_buffer for obj in target.objects)
            is_rearranged = operand.traits & (GAPS | STRIDED)  # its entries then meet others of the target
            written = target.objects | target.doubtful if is_rearranged else target.objects
            shares_memory = not written.isdisjoint(operand.objects)
            facts.source_overlaps |= shares_memory and not apart(target.piece, operand.piece)
            is_other_view = operand.traits & GAPS or (operand.traits ^ target.traits) & STRIDED
            if is_other_view and not (target.objects.isdisjoint(operand.objects) or apart(target.piece, operand.piece)):
                facts.source_is_other_view = True
            self._note(site, target.with_traits(LIKELY) if is_tensor else target, operand)
        self.written.append(target)
        event = Event(site if self.judged else None, self.location, reshapes)
        self.write(event, target.with_traits(LIKELY) if is_tensor else target, rebound)
        for owner, key in self.state.stale:  # a caller may catch an error, and find what was stored so far
            if owner and owner.argument and key in self.state.heap.get(owner, ()):
                self.observe((owner, key))

    def overwrite_by_flag(self, flags: Collection[Flag], target: Value, rebound: Collection[Cell] = ()) -> None:
        self.written.append(target)
        for flag in flags:
            if flag.node is not None:
                facts = self.ledger.facts[flag.node]
                facts.is_flag = facts.on_tensor = True
                self._note(flag.node, target, NOTHING)
                if rebound and self.guards is None and self.statement:
                    facts.rebinds.add(self.statement)
            self.write(Event(flag.node, self.location), target, rebound)

    def _is_made_in_this_mode(self, target: Value) -> bool:
        """Whether a tensor has no history to lose if gradients are off, since they were off when it was computed."""
        is_older = (obj.home or obj.sharing or obj.lasting for obj in target.objects | target.doubtful)
        return not (self.mixes_modes or target.traits & LEAF or any(is_older))

    def _note(self, site: ast.AST, target: Value, operand: Value) -> None:
        facts = self.ledger.facts[site]
        facts.places.add(self.location)
        facts.may_be_strided |= bool((target.traits | operand.traits) & STRIDED)
        facts.may_have_gaps |= bool(target.traits & GAPS)
        tracked = target.traits & GRAD
        if target.tensor_like and not target.traits & ANY_ENTRY:
            is_shown = any(each.traits & (GRAD | MAY_BE_EXACT) == GRAD for each in (target, operand))
            facts.is_on_floats |= is_shown or not self.program.surroundings.is_in_package(self.module)
        facts.operand_tracked |= bool(operand.traits & GRAD)
        if target.traits & HIDDEN:
            facts.obstacles.add(ReasonKind.THROUGH_DATA())
            facts.deliberate |= not facts.is_flag
        elif self.grad in ("off", "either"):
            if tracked:
                facts.obstacles.add(ReasonKind.GRADIENTS_OFF())
        elif (tracked or operand.traits & GRAD) and target.dtype != BOOL and target.dtype not in INTEGERS:
            facts.recorded = True
            if self.suspended_at:  # it may be resumed with gradients off, which only a write outlasts
                facts.deliberate |= any(obj.home or obj.serial < self.suspended_at for obj in target.objects)
            if self.grad != "on" and not self._is_made_in_this_mode(target):
                kind = DoubtKind.FORM if self.grad == "presumed" else DoubtKind.UNTESTABLE
                facts.doubts.add(Doubt(ReasonKind.GRADIENTS_MAY_BE_OFF(), kind))
            facts.off_leaf |= bool(tracked) and target.traits & (LEAF | PERHAPS_NO_LEAF) != LEAF
            if target.traits & LEAF:
                facts.on_leaf = True
                facts.forward_error = ReasonKind.LEAF()
            elif target.traits & SPLIT and tracked:
                facts.forward_error = facts.forward_error or ReasonKind.ONE_OF_MANY_VIEWS()
            elif target.traits & HOOKED:
                facts.forward_error = facts.forward_error or ReasonKind.HOOKED_OUTPUT()
            elif target.traits & LEAF_BY_HOOK:
                facts.forward_error, facts.beyond_runs = facts.forward_error or ReasonKind.LEAF_BY_HOOK(), True
                facts.leaf_sources.update(self.leaf_sources[obj] for obj in target.objects if obj in self.leaf_sources)
        if target.traits & OVERLAPPING:
            facts.doubts.add(Doubt(ReasonKind.EXPANDED(), DoubtKind.FORM))
