"""Judges every write of one file, following each effect out to the callers that could see it."""

from __future__ import annotations

import ast
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from deinplace.analysis import calls, sketches
from deinplace.analysis.definitions import Class, Function, Module
from deinplace.analysis.frame import Argument, Call, TooComplex
from deinplace.analysis.index import Index, Use, takes_attribute
from deinplace.analysis.interpreter import Interpreter
from deinplace.analysis.ledger import Doubt, Facts, Ledger
from deinplace.analysis.memo import Blind, Escaped
from deinplace.analysis.memory import Write, thaw
from deinplace.analysis.names import SCOPES, statements
from deinplace.analysis.program import STEPS_IN_JUDGED_FILE, Program
from deinplace.analysis.sites import may_write
from deinplace.analysis.summaries import Summary
from deinplace.analysis.values import SHARED, Instance, Obj, Shape, Sketch, Value, fresh

MAX_USERS = 200
MAX_FILES_FOR_HAZARDS = 3
MAX_CALLERS_FOR_CONTEXT = 8
_REFLECTIVE = ("getattr", "children", "named_children", "modules", "named_modules", "_modules")
_TRANSPARENT_DECORATORS = frozenset(
    {"staticmethod", "classmethod", "no_grad", "inference_mode", "script", "compile", "wraps", "export", "override"}
)


class Root(NamedTuple):
    """A function or method, judged for any caller."""

    function: Function
    cls: Class | None = None


def judge(index: Index, module: Module) -> Ledger:
    index.trim()
    return Judge(Program(index, module)).run()


class Judge:
    def __init__(self, program: Program) -> None:
        self.program, self.target = program, program.target
        self.queue: deque[Root | Module] = deque()
        self.queued: set[Root | Module] = set()
        self.open: dict[Root, Summary] = {}  # those whose effects reach their callers
        self.deferred: dict[Root, list[Facts]] = {}
        self.exporting: set[Function | Class] = set()
        self.outside = 0  # how many roots lie in other files
        self.cut_short = False
        self.followed: set[tuple[Module, str]] = set()

    def run(self) -> Ledger:
        for node in statements(self.target.code.tree.body):
            if isinstance(node, SCOPES) and may_write(node):
                self._guarded(self._start_from, node)
            elif isinstance(node, ast.stmt) and not isinstance(node, SCOPES) and self._script_writes(node):
                self._enqueue([self.target])
        while self.queue:
            item = self.queue.popleft()
            self._guarded(self._judge_script if isinstance(item, Module) else self._judge_root, item)
            if not self.queue:
                ready = [root for root, known in self.deferred.items() if any(each.on_tensor for each in known)]
                self.deferred = {root: known for root, known in self.deferred.items() if root not in ready}
                self.queue += ready
        for root in list(self.open):
            self._guarded(self._close, root)
        for note in list(self.program.memo.notes):
            if isinstance(note, Escaped) and self._is_writing_closure(note.item):
                self._guarded(self._judge_escaped, note.item)
        for function in self.program.abandoned:
            if function.module is self.target:
                self._give_up(Root(function))
        if self.cut_short:
            for facts in self.program.ledger.facts.values():
                facts.doubts.add(Doubt("it has too many users to follow them all"))
        self._mark_deliberate()
        return self.program.ledger

    def _script_writes(self, node: ast.stmt) -> bool:
        return self.target not in self.queued and not hasattr(node, "body") and may_write(node)

    def _guarded(self, step: object, item: object) -> None:
        self.program.budgets = [STEPS_IN_JUDGED_FILE]
        assert callable(step)
        try:
            step(item)
        except TooComplex:
            self._give_up(item)

    def _give_up(self, item: object) -> None:
        """Nothing is known of the code that was not reached, so no write that it could see is safe."""
        owner = item.function if isinstance(item, Root) else None
        node = owner.node if owner and owner.module is self.target else item
        inside = set(ast.walk(node)) if isinstance(node, ast.AST) else set()
        reaching = {write.event.site for summary in self.open.values() for write in summary.writes}
        for site, facts in self.program.ledger.facts.items():
            if site in inside or item is self.target:
                facts.obstacles.add("the code around it is too involved to follow")
            elif site in reaching or facts.is_flag:
                facts.doubts.add(Doubt("some of the code that uses it is too involved to follow"))

    def _enqueue(self, items: Iterable[Root | Module]) -> None:
        for item in items:
            if item in self.queued:
                continue
            is_outside = (item if isinstance(item, Module) else item.function.module) is not self.target
            self.outside += is_outside
            if is_outside and self.outside > MAX_USERS:
                self.cut_short = True
            else:
                self.queued.add(item)
                self.queue.append(item)

    # Where to start

    def _start_from(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> None:
        if not isinstance(node, ast.ClassDef):
            self._enqueue([Root(self.target.function(node))])
            self._add_context(node.name)
            return
        cls = self.target.cls(node)
        writing = [name for name, method in cls.methods.items() if may_write(method.node)]
        fields = self.program.fields(self.program.any_instance(cls))
        flagged = {name: sketch for name, sketch in fields.items() if sketches.judged_flags(sketch)}
        for name in cls.bindings.keys() - cls.methods.keys():
            value = self.program.class_attribute(cls, name)
            if value and sketches.judged_flags(sketch := sketches.freeze(self.program.frame(self.target), value)):
                flagged[name] = sketch
        for name, sketch in flagged.items():
            if isinstance(name, str) and any(_may_write_input(shape) for shape in sketch.shapes):
                self._watch(name, sketch)
        unnamed = "max_norm" in self.target.words(node) or self.program.is_container(cls)
        reach = {*map(str, flagged), *_REFLECTIVE} if flagged else set()
        for member in [cls, *self._subclasses(cls)]:
            for root in self._methods(member):
                method = root.function
                calls_any = unnamed or not all(isinstance(name, str) for name in flagged)
                if method.name in writing or calls_any or not reach.isdisjoint(method.module.words(method.node)):
                    self._enqueue([root])
        for name in writing:
            if name not in ("forward", "__init__"):
                self._add_context(name)
        for inner in node.body:
            if isinstance(inner, ast.ClassDef) and may_write(inner):
                self._start_from(inner)

    def _watch(self, name: str, sketch: Sketch) -> None:
        """Code elsewhere may take a flagged layer from its owner and call it."""
        self.program.watch(name, sketch)
        index, path = self.program.index, self.target.path
        own = [path.stem, *(name for name in self.target.bindings if name not in self.target.names.imports)]
        self._follow_attribute(self.target, name, {user for word in own for user in index.users(path, word)})

    def _follow_attribute(self, origin: Module, name: str, among: Collection[Path] | None = None) -> None:
        if (origin, f".{name}") in self.followed:
            return
        self.followed.add((origin, f".{name}"))
        for module, node in self._mentions(origin, name, "attribute", among):
            for root in self._roots(module, node, {name}):
                user = (module, node) if isinstance(root, Module) else (root.function.module, root.function.node)
                if takes_attribute(*user, name):
                    self._enqueue([root])

    def _add_context(self, name: str, depth: int = 0) -> None:
        """Callers in the same file show which dtypes and gradient modes a function meets."""
        code = self.target.code
        users = [
            node
            for node, words in self.target.units
            if name in words and getattr(node, "name", "") != name and f"{name}(" in code.segment(node)
        ]
        for node in users if len(users) <= MAX_CALLERS_FOR_CONTEXT and depth < 3 else ():
            if depth == 0 or isinstance(node, ast.ClassDef):
                roots = self._roots(self.target, node, {name})
                self._enqueue(root for root in roots if isinstance(root, Module) or root.function.calls(name))
            if isinstance(node, ast.FunctionDef):
                self._add_context(node.name, depth + 1)

    def _methods(self, cls: Class, names: Iterable[str] | None = None) -> list[Root]:
        program = self.program
        names = names if names is not None else {n: None for base in program.ancestry(cls) for n in base.methods}
        roots = [Root(method, cls) for name in names if (method := program.method(cls, name))]
        return [root for root in roots if root.function.module is self.target or not root.function.is_initialiser]

    def _subclasses(self, cls: Class) -> list[Class]:
        found, pending = [], [cls]
        while pending and len(found) < MAX_USERS:
            parent = pending.pop()
            for module, node in self._mentions(parent.module, parent.name, "base"):
                if isinstance(node, ast.ClassDef) and (other := module.cls(node)) not in (cls, *found):
                    if parent in self.program.ancestry(other):
                        found.append(other)
                        pending.append(other)
        return found

    def _mentions(
        self, origin: Module, name: str, use: Use = "any", among: Collection[Path] | None = None
    ) -> Iterator[tuple[Module, ast.AST]]:
        """The top-level definitions and statements that mention a name, under any import alias."""
        index = self.program.index
        for path in index.users(origin.path, name, use):
            if (among is None or path in among) and (module := index.module(path, self.target)):
                aliases = {alias for alias, dotted in module.names.imports.items() if dotted.endswith(f".{name}")}
                if use == "any":
                    self._follow(module, *sorted(aliases - {name}))
                yield from ((module, node) for node, words in module.units if not words.isdisjoint({name, *aliases}))

    def _roots(self, module: Module, node: ast.AST, names: set[str]) -> list[Root | Module]:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            return [Root(module.function(node))]
        if not isinstance(node, ast.ClassDef):
            return [module]
        cls = module.cls(node)
        using = [name for name, method in cls.methods.items() if not names.isdisjoint(module.words(method.node))]
        return [*self._methods(cls, using if using and "__init__" not in using else None)]

    def _follow(self, module: Module, *names: str) -> None:
        for name in names:
            if (module, name) not in self.followed:
                self.followed.add((module, name))
                for user, node in self._mentions(module, name):
                    if isinstance(node, ast.FunctionDef) and self._is_passed_on(module, name, user.code.segment(node)):
                        continue
                    self._enqueue(self._roots(user, node, {name}))

    def _is_passed_on(self, module: Module, name: str, user: str) -> bool:
        """A factory that only names a class hands it to machinery that is not worth following."""
        classes = [item for item in self.program.lookup(module, name).atoms if isinstance(item, Class)]
        if passed_on := bool(classes) and name in user and f"{name}(" not in user:
            self.program.note_escape(classes)
        return passed_on

    # Judging

    def _context(self, root: Root) -> tuple[Sketch, ...]:
        function, cls = root
        context = [self.program.any_argument(function, parameter) for parameter in function.parameters]
        if cls and function.takes_self:
            instance = Instance(cls, None) if function.name == "__init__" else self.program.any_instance(cls)
            context[0] = Sketch(shapes=frozenset({Shape(instance)}))
        elif cls and "classmethod" in function.decorators and context:
            context[0] = Sketch(frozenset({cls}))
        return tuple(context)

    def _judge_root(self, root: Root) -> None:
        function, cls = root
        summary = self.program.summary(function, self._context(root), "on")
        if summary is None:
            self.cut_short |= function.module is not self.target and bool(self.exporting)
            return
        if cls and function.name == "__init__" and not self.program.method(cls, "forward"):
            self._call_as_sequence(cls)
        writes = [write for write in summary.writes if write.event.site]
        writes = [write for write in writes if not cls or self._matters_outside(write, root)]
        if not writes and not self._hands_out(summary, function):
            return
        self.open[root] = summary
        facts = self.program.ledger.facts
        known = [facts[write.event.site] for write in writes if write.event.site]
        if writes and not any(each.on_tensor for each in known) and not self._hands_out(summary, function):
            self.deferred[root] = known  # its callers matter only once one of them passes a tensor
            return
        if writes and all(each.obstacles or not each.on_tensor for each in known):
            self._look_for_hazards(root)
            return
        self.exporting.add(function)
        if cls is None:
            self._follow(function.module, function.name)
        elif function.name != "__init__":
            self._follow_method(function, cls, writes_state=any(_is_state(write, function) for write in writes))

    def _look_for_hazards(self, root: Root) -> None:
        """The writes have to stay. Callers can still show that one breaks backward, if they are few."""
        function, cls = root
        on_fields = cls is None and all(write.obj.depth for write in self.open[root].writes)
        if function.module is not self.target or function.is_initialiser or on_fields:
            return
        self._enqueue(self._methods(cls) if cls else ())
        for name in {function.name, cls.name if cls else ""} - {"", "forward"}:
            if len(self.program.index.users(function.module.path, name)) <= MAX_FILES_FOR_HAZARDS:
                self._follow(function.module, name)

    def _matters_outside(self, write: Write, root: Root) -> bool:
        """A running statistic that no method saves can neither be rewritten nor break backward."""
        assert root.cls and write.event.site
        facts = self.program.ledger.facts[write.event.site]
        if facts.obstacles and (root.function.is_initialiser or root.function.module is not self.target):
            return False
        if not _is_state(write, root.function) or not facts.on_tensor or (facts.recorded and not facts.obstacles):
            return True
        summaries = (
            self.program.summary(method.function, self._context(method), "on") for method in self._methods(root.cls)
        )
        saved = {obj.home[1] for summary in summaries if summary for obj in summary.saved if obj.home}
        is_saved = write.obj.home is not None and write.obj.home[1] in saved
        if not is_saved and not facts.obstacles:
            facts.obstacles.add("the tensor is a part of its object's state")
        return is_saved

    def _follow_method(self, method: Function, cls: Class, *, writes_state: bool) -> None:
        is_call = method.name in ("forward", "__call__")
        family = [cls, *self._subclasses(cls)]
        for member in family:
            roots = self._methods(member)
            using = (root for root in roots if method.name in root.function.module.words(root.function.node))
            self._enqueue(roots if is_call or writes_state else using)
        if not is_call:
            self._follow_attribute(method.module, method.name)
        if is_call or writes_state:
            self.exporting.update(family)
            for member in family:
                self._follow(member.module, member.name)

    def _call_as_sequence(self, cls: Class) -> None:
        """A subclass of `nn.Sequential` has no `forward` of its own to judge."""
        if self.program.is_container(cls):
            calls.exercise(self._outsider(cls.module), fresh(self.program.any_instance(cls)), known=True)

    def _hands_out(self, summary: Summary, function: Function) -> bool:
        return any(self._carries(sketch) for sketch in self._handed_out(summary, function).values())

    def _handed_out(self, summary: Summary, function: Function) -> dict[Value, Sketch]:
        frame = self.program.frame(function.module)
        frame.state.heap = summary.heap
        values = [summary.result]
        if function.name != "__init__":
            values += (
                value for obj, cells in summary.heap.items() if obj.argument or obj.lasting for value in cells.values()
            )
        values = [value.only(obj for obj in value.objects if not obj.argument) for value in values]
        return {value: sketches.freeze(frame, value) for value in values if value.objects}

    def _carries(self, sketch: Sketch) -> bool:
        held = sketches.contents(sketch)
        return bool(sketches.judged_flags(sketch) or held & self.exporting) or any(map(self._is_writing_closure, held))

    def _is_writing_closure(self, item: object) -> bool:
        """A lambda or nested function has no name under which its users could be found."""
        if not isinstance(item, Function) or item.module is not self.target:
            return False
        return (item.outer is not None or isinstance(item.node, ast.Lambda)) and may_write(item.node)

    def _judge_escaped(self, function: Function) -> None:
        root = Root(function)
        if summary := self.program.summary(function, self._context(root), "on"):
            self.open[root] = summary
            self._close(root)

    def _judge_script(self, module: Module) -> None:
        frame = Interpreter(self.program, module, None, module.scope)
        frame.run(module.code.tree.body)
        for name, value in sorted(frame.state.variables.items()):
            if not name.startswith("#"):
                frame.line = len(module.code.line_starts)
                frame.read_all(frame.lookup(name))  # an importer, or the next cell, may read it
                sketch = sketches.freeze(frame, value)
                if (value.objects and self._carries(sketch)) or (
                    self._carries(sketch) and not _is_defined(module, name)
                ):
                    self._follow(module, name)
                    if not frame.scope.captured & {name} and not _is_called(module, name):
                        calls.exercise(self._outsider(module), thaw(sketch, None))

    def _outsider(self, module: Module) -> Interpreter:
        frame = self.program.frame(module)
        frame.simulated = True
        return frame

    # Entry points

    def _close(self, root: Root) -> None:
        """What a function does to its arguments may go only if we have seen all who call it."""
        program, (function, cls) = self.program, root
        summary, notes = self.open[root], program.memo.notes
        seen_by_name = Blind(function.name, called=True) in notes and function.name != "forward"
        escapes = Escaped(function) in notes or (
            Escaped(cls) in notes and (function.name == "__call__" or not function.name.startswith("_"))
        )
        is_entry = not program.callers.get(function) or escapes or not {*function.decorators} <= _TRANSPARENT_DECORATORS
        for write in summary.writes:
            if write.event.site is None or (cls and _is_state(write, function)):
                continue
            facts = program.ledger.facts[write.event.site]
            if is_entry or seen_by_name:
                _object_to_entry(facts, write, function, doubtful=not is_entry)
            elif not function.name.startswith("_"):
                facts.stops_mutating.add(function.title)
        if cls and any(write.event.site and _is_state(write, function) for write in summary.writes):
            self._drive(cls)
        if is_entry:
            for sketch in self._handed_out(summary, function).values():
                calls.exercise(self._outsider(function.module), thaw(sketch, None))
                program.note_escape(sketches.contents(sketch) - {function, cls})

    def _drive(self, cls: Class) -> None:
        """Uses an instance as its owner would: calls its methods over and over, and keeps their results."""
        if (cls.module, f"#{cls.name}") in self.followed:
            return
        self.followed.add((cls.module, f"#{cls.name}"))
        frame = self._outsider(cls.module)
        instance = fresh(self.program.any_instance(cls))
        frame.state.variables["the instance"] = instance
        inner = {root.function for root in self._methods(cls)}
        outer = [
            root.function
            for root in self._methods(cls)
            if root.function.takes_self and root.function.name != "__init__"
            if root.function.name == "forward"
            or not {caller for caller, _ in self.program.callers.get(root.function, ())} & inner
        ]
        for _ in range(3):
            for function in outer:
                skipped = frame.state.copy()
                frame.line = function.node.lineno
                given = [
                    thaw(sketch, None) for sketch in self._context(Root(function, cls))[1 : len(function.positional)]
                ]
                for obj in (obj for value in given for obj in value.objects):
                    obj.sharing = SHARED
                result = calls.call_function(frame, function, Call([Argument(value) for value in (instance, *given)]))
                frame.keep(result, doubtful=False)
                frame.read_all(instance)
                frame.state.absorb(skipped, frame.initial)
                frame.state.saved = skipped.saved  # whether backward runs between two calls is not known

    def _mark_deliberate(self) -> None:
        """A helper that the project only ever calls with gradients off is no part of the graph."""
        callers = self.program.callers
        unrecorded: set[Function] = set()
        while more := {
            function
            for function, calls_of in callers.items()
            if function not in unrecorded and function.name not in ("forward", "__init__")
            if all(grad == "off" or caller in unrecorded for caller, grad in calls_of)
        }:
            unrecorded |= more
        facts = self.program.ledger.facts
        for function in unrecorded:
            if function.module is self.target and not (function.owner and self.program.is_module(function.owner)):
                for node in ast.walk(function.node):
                    if node in facts:
                        facts[node].deliberate = True
        for function in self.program.vmapped:
            for node in ast.walk(function.node) if function.module is self.target else ():
                if node in facts and isinstance(node, ast.Subscript) and facts[node].recorded:
                    facts[node].forward_error = facts[node].forward_error or "a buffer that `vmap` may not have batched"


def _may_write_input(shape: Shape) -> bool:
    """A module of the project's own is judged through its class. A bare layer or a container is not."""
    return not isinstance(shape.kind, Instance) and bool(sketches.judged_flags(Sketch(shapes=frozenset({shape}))))


def _root_of(obj: Obj) -> object:
    while obj.home and obj.home[0]:
        obj = obj.home[0]
    return obj.home and obj.home[1]


def _is_state(write: Write, method: Function) -> bool:
    return method.takes_self and _root_of(write.obj) == method.positional[0].arg


def _object_to_entry(facts: Facts, write: Write, function: Function, *, doubtful: bool) -> None:
    name = _root_of(write.obj)
    if doubtful:
        text = f"it may write to `{name}`, which a caller of `{function.title}` can see"
        facts.doubts.add(Doubt(text, (write.event.location,)))
    else:
        facts.obstacles.add(f"callers of `{function.title}` see the change to their `{name}`")


def _is_defined(module: Module, name: str) -> bool:
    return all(isinstance(node, (*SCOPES, ast.Import, ast.ImportFrom)) for node in module.bindings.get(name, ()))


def _is_called(module: Module, name: str) -> bool:
    return sum(name in words for node, words in module.units if not hasattr(node, "body")) > 1
