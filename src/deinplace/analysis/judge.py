"""Judges every write of one file, following each effect out to the callers that could see it."""

from __future__ import annotations

import ast
from collections.abc import Callable, Collection, Hashable, Iterable
from functools import partial

from deinplace.analysis import sketches
from deinplace.analysis.definitions import Class, Function, Module
from deinplace.analysis.frame import TooComplex
from deinplace.analysis.index import Index
from deinplace.analysis.interpreter import Interpreter
from deinplace.analysis.ledger import Doubt, Facts, Ledger
from deinplace.analysis.memo import Escaped
from deinplace.analysis.memory import Write
from deinplace.analysis.names import SCOPES, statements
from deinplace.analysis.outsiders import Outsiders, handed_out, is_state
from deinplace.analysis.program import STEPS_IN_JUDGED_FILE, Program
from deinplace.analysis.sites import may_write
from deinplace.analysis.summaries import Summary
from deinplace.analysis.users import Root, Users
from deinplace.analysis.values import Instance, Sketch
from deinplace.records import Location

MAX_FILES_FOR_HAZARDS = 3
_DEFINITIONS = (*SCOPES, ast.Import, ast.ImportFrom)
_REFLECTIVE = ("getattr", "children", "named_children", "modules", "named_modules", "_modules")


def judge(index: Index, module: Module) -> Ledger:
    index.trim()
    return Judge(Program(index, module)).run()


class Judge:
    def __init__(self, program: Program) -> None:
        self.program, self.target, self.facts = program, program.target, program.ledger.facts
        self.users = Users(program)
        self.outsiders = Outsiders(program, self.users)
        self.near_optimizers = "optim" in self.target.code.text.lower()
        self.open: dict[Root, Summary] = {}  # the roots whose effects reach their callers
        self.deferred: dict[Root, list[Facts]] = {}  # those of them that may not be writing to tensors
        self.exporting: set[Hashable] = set()  # the functions and classes whose users are followed

    def run(self) -> Ledger:
        for node in statements(self.target.code.tree.body):
            if isinstance(node, SCOPES) and may_write(node):
                self._attempt(partial(self._start_from, node), node)
            elif not hasattr(node, "body") and may_write(node):
                self.users.add([self.target])
        self._drain()
        for root, summary in list(self.open.items()):
            self._attempt(partial(self.outsiders.close, root, summary), root.function.node)
        for note in list(self.program.memo.notes):
            if isinstance(note, Escaped) and isinstance(note.item, Function) and self._is_writing_closure(note.item):
                self._attempt(partial(self._judge_escaped, note.item), note.item.node)
        for function in self.program.abandoned:
            if function.module is self.target:
                self._give_up(function.node)
        for facts in self.facts.values() if self.users.cut_short else ():
            facts.doubts.add(Doubt("it has too many users to follow them all"))
        self._mark_by_callers()
        return self.program.ledger

    def _drain(self) -> None:
        queue = self.users.queue
        while queue:
            item = queue.popleft()
            if isinstance(item, Module):
                self._attempt(partial(self._judge_script, item), item.code.tree)
            else:
                self._attempt(partial(self._judge_root, item), item.function.node)
            for root, known in list(self.deferred.items()) if not queue else ():
                if any(facts.on_tensor for facts in known):
                    del self.deferred[root]
                    queue.append(root)

    def _attempt(self, step: Callable[[], None], node: ast.AST) -> None:
        self.program.budgets = [STEPS_IN_JUDGED_FILE]
        try:
            step()
        except TooComplex:
            self._give_up(node)

    def _give_up(self, node: ast.AST) -> None:
        """Nothing is known of the code that was not reached, so no write that it could see is safe."""
        inside = set(ast.walk(node))
        reaching = {write.event.site for summary in self.open.values() for write in summary.writes}
        for site, facts in self.facts.items():
            if site in inside:
                facts.obstacles.add("the code around it is too involved to follow")
            elif site in reaching or facts.is_flag:
                facts.doubts.add(Doubt("some of the code that uses it is too involved to follow"))

    # Where to start

    def _start_from(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> None:
        if self.near_optimizers and self.users.serves_optimizers(self.target, node):
            return
        if not isinstance(node, ast.ClassDef):
            self.users.add([Root(self.target.function(node))])
            self.users.add_context(node.name)
            return
        cls = self.target.cls(node)
        writing = [name for name, method in cls.methods.items() if may_write(method.node)]
        flagged = self._flagged_fields(cls)
        for name, sketch in flagged.items():
            # A module of the project's own is judged through its class. Anyone may take and call a bare layer.
            if isinstance(name, str) and not all(isinstance(shape.kind, Instance) for shape in sketch.shapes):
                importers = self.users.importers()
                self.program.watch(name, sketch, importers)
                self.users.follow_attribute(self.target, name, importers)
        unnamed = self.program.is_container(cls) or not all(isinstance(name, str) for name in flagged)
        any_method_may_write = unnamed or "max_norm" in self.target.words(node)
        for member in self.users.family(cls):
            methods = self.users.methods(member)
            self.users.add(
                root
                for root in methods
                if any_method_may_write or root.function.name in writing or _may_call(root, flagged)
            )
        for name in writing:
            if name not in ("forward", "__init__"):
                self.users.add_context(name)
        for inner in node.body:
            if isinstance(inner, ast.ClassDef) and may_write(inner):
                self._start_from(inner)

    def _flagged_fields(self, cls: Class) -> dict[Hashable, Sketch]:
        program = self.program
        fields = dict(program.fields(program.any_instance(cls)))
        for name in cls.bindings.keys() - cls.methods.keys():
            if value := program.class_attribute(cls, name):
                fields.setdefault(name, sketches.freeze(program.frame(self.target), value))
        return {name: sketch for name, sketch in fields.items() if sketches.judged_flags(sketch)}

    # Judging

    def _judge_root(self, root: Root) -> None:
        function, cls = root
        summary = root.summary(self.program)
        if summary is None:
            self.users.cut_short |= function.module is not self.target and bool(self.exporting)
            return
        is_sequence = cls and self.program.is_container(cls) and not self.program.method(cls, "forward")
        if cls and is_sequence and function.name == "__init__":
            self.outsiders.call_instance(cls)
        writes = [write for write in summary.writes if write.event.site and self._matters_outside(write, root)]
        known = [self.facts[write.event.site] for write in writes if write.event.site]
        hands_out = any(map(self._carries, handed_out(self.program, function, summary)))
        if not writes and not hands_out:
            return
        self.open[root] = summary
        if hands_out or any(facts.on_tensor and not facts.obstacles for facts in known):
            self._follow_callers(root, writes)
            return
        if not all(facts.on_tensor or facts.obstacles for facts in known):
            self.deferred[root] = [facts for facts in known if not facts.on_tensor]
        if any(facts.on_tensor for facts in known):
            self._look_for_hazards(root, writes)

    def _matters_outside(self, write: Write, root: Root) -> bool:
        """A running statistic that no method saves can neither be rewritten nor break backward."""
        function, cls = root
        assert write.event.site
        facts = self.facts[write.event.site]
        if facts.obstacles and (function.is_initialiser or function.module is not self.target):
            return False
        if not (cls and is_state(write, function) and facts.on_tensor) or (facts.recorded and not facts.obstacles):
            return True
        summaries = filter(None, (method.summary(self.program) for method in self.users.methods(cls)))
        saved = {obj.home[1] for summary in summaries for obj in summary.saved if obj.home}
        is_saved = write.obj.home is not None and write.obj.home[1] in saved
        if not is_saved and not facts.obstacles:
            facts.obstacles.add("the tensor is a part of its object's state")
        return is_saved

    def _follow_callers(self, root: Root, writes: Iterable[Write]) -> None:
        function, cls = root
        self.exporting.add(function)
        if cls is None:
            self.users.follow(function.module, function.name)
            return
        is_call = function.name in ("forward", "__call__", "__init__")
        concerns_instance = is_call or any(is_state(write, function) for write in writes)
        if not is_call:
            self.users.follow_attribute(function.module, function.name)
        for member in self.users.family(cls):
            methods = self.users.methods(member)
            self.users.add(method for method in methods if concerns_instance or method.mentions([function.name]))
            if concerns_instance:
                self.exporting.add(member)
                self.users.follow(member.module, member.name)

    def _look_for_hazards(self, root: Root, writes: Iterable[Write]) -> None:
        """The writes have to stay. Callers can still show that one breaks backward, if they are few."""
        function, cls = root
        on_fields = cls is None and all(write.obj.depth for write in writes)
        if function.module is not self.target or function.is_initialiser or on_fields:
            return
        self.users.add(self.users.methods(cls) if cls else ())
        for name in sorted({function.name, cls.name if cls else ""} - {"", "forward", "__init__"}):
            if len(self.program.index.users(function.module.path, name)) <= MAX_FILES_FOR_HAZARDS:
                self.users.follow(function.module, name)

    def _carries(self, sketch: Sketch) -> bool:
        held = sketches.contents(sketch)
        closures = (item for item in held if isinstance(item, Function))
        return bool(sketches.judged_flags(sketch) or held & self.exporting) or any(
            map(self._is_writing_closure, closures)
        )

    def _is_writing_closure(self, function: Function) -> bool:
        """A lambda or nested function has no name under which its users could be found."""
        is_closure = function.outer is not None or isinstance(function.node, ast.Lambda)
        return is_closure and function.module is self.target and may_write(function.node)

    def _judge_escaped(self, function: Function) -> None:
        if summary := Root(function).summary(self.program):
            self.outsiders.close(Root(function), summary)

    def _judge_script(self, module: Module) -> None:
        frame = Interpreter(self.program, module, None, module.scope)
        frame.run(module.code.tree.body)
        frame.line = len(module.code.line_starts)
        for name, value in sorted(frame.state.variables.items()):
            frame.read_all(frame.lookup(name))  # an importer, or the next cell, may read it
            is_definition = all(isinstance(node, _DEFINITIONS) for node in module.bindings.get(name, ()))
            if not is_definition and self._carries(sketch := sketches.freeze(frame, value)):
                self.users.follow(module, name)
                uses = sum(name in words for node, words in module.units if not hasattr(node, "body"))
                if uses == 1 and name not in frame.scope.captured:
                    self.outsiders.call(module, sketch)

    def _mark_by_callers(self) -> None:
        """A helper that only runs with gradients off is no part of the graph. One under `vmap` cannot fill buffers."""
        program = self.program
        unrecorded: set[Function] = set()
        while more := {
            function
            for function, calls in program.callers.items()
            if function not in unrecorded and function.name not in ("forward", "__init__")
            if all(grad == "off" or caller in unrecorded for caller, grad in calls)
        }:
            unrecorded |= more
        helpers = (function for function in unrecorded if not (function.owner and program.is_module(function.owner)))
        for node in self._sites_in(helpers):
            facts = self.facts[node]
            facts.deliberate, facts.forward_error = True, ""
            facts.hazards -= {save for save in facts.hazards if _lies_in(save.location, unrecorded)}
        for node in self._sites_in(program.vmapped):
            if isinstance(node, ast.Subscript) and (facts := self.facts[node]).recorded:
                facts.forward_error = facts.forward_error or "a buffer that `vmap` may not have batched"

    def _sites_in(self, functions: Iterable[Function]) -> list[ast.AST]:
        own = (function for function in functions if function.module is self.target)
        return [node for function in own for node in ast.walk(function.node) if node in self.facts]


def _lies_in(location: Location, functions: Iterable[Function]) -> bool:
    return any(
        function.module.path == location.path
        and function.node.lineno <= location.line <= (function.node.end_lineno or 0)
        for function in functions
    )


def _may_call(method: Root, fields: Collection[Hashable]) -> bool:
    function = method.function
    takes_input = any(parameter.arg not in function.defaults for parameter in function.parameters[1:])
    return method.mentions(map(str, fields)) or (bool(fields) and takes_input and method.mentions(_REFLECTIVE))
