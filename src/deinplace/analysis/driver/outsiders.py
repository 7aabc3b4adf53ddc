"""What callers outside the project may do: pass their own tensors, call what they are given, and keep results."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Iterable

from deinplace.analysis.domain import sketches
from deinplace.analysis.domain.sketches import thaw
from deinplace.analysis.domain.values import SHARED, Sketch, fresh
from deinplace.analysis.driver.strangers import Strangers
from deinplace.analysis.driver.users import Root, Users
from deinplace.analysis.facts import SiteFacts
from deinplace.analysis.interpreter.functions import call_function
from deinplace.analysis.interpreter.statements import Interpreter, top_level_frame
from deinplace.analysis.limits import ROUNDS_OF_CALLS
from deinplace.analysis.machine.frame import Argument, Call
from deinplace.analysis.machine.freezing import freeze
from deinplace.analysis.machine.memo import Escaped, Unread, UntypedCall
from deinplace.analysis.machine.program import Program
from deinplace.analysis.machine.state import conflated
from deinplace.analysis.machine.summary_store import Summary, Write
from deinplace.analysis.models import escapes
from deinplace.records.reasons import Doubt, ReasonKind
from deinplace.symbols.definitions import Class, Function, Module
from deinplace.symbols.dissection import dissectors

_TRANSPARENT_DECORATORS = frozenset(
    {"staticmethod", "classmethod", "no_grad", "inference_mode", "script", "compile", "wraps", "export", "override"}
)


def is_state(write: Write, method: Function) -> bool:
    """Whether a method writes to something that it reaches through `self`."""
    return method.takes_self and _path(write)[0] == method.positional[0].arg


def _path(write: Write) -> list[Hashable]:
    """Returns the parameter, and the fields that lead from it to what is written."""
    keys, obj = [], write.obj
    while obj.home:
        owner, key = obj.home
        keys.append(key)
        if owner is None:
            break
        obj = owner
    return keys[::-1]


def _is_carried(write: Write, function: Function, summary: Summary) -> bool:
    """Whether a step adds to an optional argument, saves it and returns it, for the next step to overwrite."""
    site, default = write.event.site, function.defaults.get(str(_path(write)[0]))
    is_sum = isinstance(site, ast.AugAssign) and not isinstance(site.target, ast.Subscript)
    if not (is_sum and isinstance(default, ast.Constant) and default.value is None and write.obj in summary.saved):
        return False
    returned = [*summary.result.objects]
    for obj in returned:
        cells = summary.heap.get(obj, {}).values()
        returned += {inner for value in cells for inner in value.objects}.difference(returned)
    return write.obj in returned and write.obj not in summary.result.objects


def handed_out(program: Program, function: Function, summary: Summary) -> list[Sketch]:
    """Returns the new objects that a call returns, or stores where its caller can reach them."""
    frame = top_level_frame(program, function.module)
    frame.state.heap = summary.heap
    values = [summary.result]
    if function.name != "__init__":
        outside = (cells for obj, cells in summary.heap.items() if obj.argument or obj.lasting)
        values += (value for cells in outside for value in cells.values())
    made = (value.only(obj for obj in value.objects if not obj.argument) for value in values)
    return [freeze(frame, value) for value in made if value.objects]


class Outsiders:
    def __init__(
        self, program: Program, users: Users, strangers: Strangers, is_worth_a_search: Callable[[Function], bool]
    ) -> None:
        self.is_worth_a_search = is_worth_a_search
        self.program, self.users, self.strangers = program, users, strangers
        self._simulated: set[Class] = set()

    def call(self, module: Module, sketch: Sketch) -> None:
        """Calls all that a value holds, on tensors that the caller goes on using."""
        escapes.exercise(self._frame(module), thaw(sketch, None))

    def call_closure(self, function: Function) -> None:
        """Treats a nested function or a lambda as an entry point."""
        if summary := Root(function).summary(self.program):
            self.settle(Root(function), summary, callers_seen=False)
            self.take_results(Root(function), summary)

    def call_instance(self, cls: Class) -> None:
        escapes.exercise(self._frame(cls.module), fresh(self.program.classes.any_instance(cls)), known=True)

    def settle(self, root: Root, summary: Summary, *, callers_seen: bool) -> None:
        """Adds an obstacle or a doubt to each write that a caller who was not followed could see."""
        function, cls = root
        is_entry = self.is_entry(root)
        called_untyped = function.name != "forward" and UntypedCall(function.name) in self.program.memo.notes
        for write in summary.writes:
            if write.event.site is None:
                continue
            facts, (name, *fields) = self.program.ledger.facts[write.event.site], _path(write)
            if _is_carried(write, function, summary) and facts.operand_tracked:
                facts.hazards |= summary.saved[write.obj]
                facts.beyond_runs = True
            if cls and is_state(write, function):
                self._settle_state(function, cls, facts, fields, callers_seen=callers_seen)
            elif (is_entry or not callers_seen) and not write.doubtful:
                facts.obstacles.add(ReasonKind.CALLERS_SEE(function.title, str(name)))
            elif is_entry or not callers_seen or called_untyped:
                facts.doubts.add(Doubt(ReasonKind.CALLER_MAY_SEE(function.title, str(name))))
            elif not facts.obstacles and (place := self.strangers.unresolved_call(function, cls)):
                facts.doubts.add(Doubt(ReasonKind.STRANGER_MAY_CALL(function.title, str(name), at=place)))
            elif not (function.name.startswith("_") or write.doubtful):
                facts.stops_mutating.add(function.title)

    def _settle_state(
        self, method: Function, cls: Class, facts: SiteFacts, fields: list[Hashable], *, callers_seen: bool
    ) -> None:
        if not callers_seen or any(self.users.is_used_by_framework(cls, str(key)) for key in fields):
            facts.obstacles.add(ReasonKind.PART_OF_STATE())
        elif not facts.obstacles and fields and (place := self.strangers.unresolved_read(cls, str(fields[0]))):
            facts.doubts.add(Doubt(ReasonKind.STRANGER_MAY_HOLD(str(fields[0]), at=place)))
        if facts.on_tensor and (not facts.obstacles or (self.users.has_steps_left and self.is_worth_a_search(method))):
            self._simulate_owner(cls)
        if Unread(cls) in self.program.memo.notes:
            facts.doubts.add(Doubt(ReasonKind.TOO_MANY_USERS()))

    def dissect(self, models: Iterable[Sketch]) -> None:
        """Hands each model to the project's functions that call the layers of whatever they are given."""
        program = self.program
        for function, taker in dissectors(program.surroundings, program.target):
            for model in models:
                frame, context = self._frame(function.module), Root(function, function.owner).context(program)
                given = {
                    parameter.arg: Argument(thaw(model if parameter.arg == taker else sketch, None))
                    for parameter, sketch in zip(function.parameters, context, strict=True)
                    if parameter not in (function.node.args.vararg, function.node.args.kwarg)
                }
                frame.keep(call_function(frame, function, Call([], given)), doubtful=False)

    def take_results(self, root: Root, summary: Summary) -> None:
        """Calls what an entry point hands out, as anyone may."""
        for sketch in handed_out(self.program, root.function, summary):
            self.call(root.function.module, sketch)
            self.program.memo.note_escape(sketches.contents(sketch) - {*root})

    def is_entry(self, root: Root) -> bool:
        """Whether code outside the project may call it."""
        function, cls = root
        notes = self.program.memo.notes
        is_public = function.name == "__call__" or not function.name.startswith("_")
        escapes = Escaped(function) in notes or (is_public and Escaped(cls) in notes)
        escapes |= cls is not None and self.users.is_used_by_framework(cls, function.name)
        escapes |= cls is not None and is_public and self.program.classes.has_unseen_base(cls)
        escapes |= self.strangers.is_exported(function, cls)
        is_registered = not _TRANSPARENT_DECORATORS.issuperset(function.decorators)
        return escapes or is_registered or not self.program.sightings.callers.get(function)

    def _frame(self, module: Module) -> Interpreter:
        frame = top_level_frame(self.program, module)
        frame.simulated = True
        return frame

    def _simulate_owner(self, cls: Class) -> None:
        """Uses an instance as its owner would: calls its methods over and over, and keeps their results."""
        if cls in self._simulated:
            return
        self._simulated.add(cls)
        frame = self._frame(cls.module)
        instance = frame.state.variables["the instance"] = fresh(self.program.classes.any_instance(cls))
        for root in self._public_methods(cls) * ROUNDS_OF_CALLS:
            function, skipped = root.function, frame.state.copy()
            frame.line = function.node.lineno
            given = [thaw(sketch, None) for sketch in root.context(self.program)[1 : len(function.positional)]]
            for obj in (obj for value in given for obj in value.objects):
                obj.sharing = SHARED
            result = call_function(frame, function, Call([Argument(value) for value in (instance, *given)]))
            frame.keep(result, doubtful=False)
            frame.read_all(instance)
            frame.state.absorb(skipped, frame.initial)
            # Backward may run between two calls.
            frame.state.saved = {obj: conflated(saves) for obj, saves in frame.state.saved.items()}

    def _public_methods(self, cls: Class) -> list[Root]:
        """Returns `forward`, and the methods that no other method calls."""
        methods = self.users.methods(cls)
        own = {root.function for root in methods}
        return [
            root
            for root in methods
            if root.function.takes_self and root.function.name != "__init__"
            if root.function.name == "forward"
            or own.isdisjoint(caller for caller, _ in self.program.sightings.callers.get(root.function, ()))
        ]
