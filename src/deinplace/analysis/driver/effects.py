"""Runs a root, and queues the code that could see what it does.

A root has an effect outside itself in two ways. It writes to an argument or to its object's state. Or it hands out
something that writes when it is called, such as a layer with an `inplace` flag.
"""

from __future__ import annotations

import ast
from collections.abc import Hashable, Sequence
from functools import partial
from typing import NamedTuple

from deinplace.analysis.domain import sketches
from deinplace.analysis.domain.values import Sketch
from deinplace.analysis.driver.outsiders import Outsiders, handed_out, is_state
from deinplace.analysis.driver.strangers import Strangers
from deinplace.analysis.driver.triage import Triage
from deinplace.analysis.driver.users import Root, Users
from deinplace.analysis.facts import SiteFacts
from deinplace.analysis.interpreter.statements import Interpreter
from deinplace.analysis.limits import MAX_USERS_FOR_HAZARDS
from deinplace.analysis.machine.freezing import freeze
from deinplace.analysis.machine.program import Program
from deinplace.analysis.machine.summary_store import Summary, Write
from deinplace.records.reasons import ReasonKind
from deinplace.symbols.definitions import Class, Function, Module
from deinplace.syntax.trees import SCOPES

_DEFINITIONS = (*SCOPES, ast.Import, ast.ImportFrom)


class OpenRoot(NamedTuple):
    """A root whose effects can be seen by its callers."""

    root: Root
    summary: Summary


class OutwardEffects:
    def __init__(
        self, program: Program, triage: Triage, users: Users, outsiders: Outsiders, strangers: Strangers
    ) -> None:
        self._program, self._target, self._facts = program, program.target, program.ledger.facts
        self._triage, self._users, self._outsiders, self._strangers = triage, users, outsiders, strangers
        self.open: list[OpenRoot] = []
        self.followed: set[Root] = set()
        """The open roots whose callers were queued."""
        self._users_queued_for: set[Hashable] = set()  # the functions and classes whose users were queued
        self._weighed: set[tuple[Function, ast.AST | None]] = set()

    def run_root(self, root: Root) -> None:
        function, cls = root
        summary = root.summary(self._program)
        if summary is None:
            self._users.cut_short |= function.module is not self._target and bool(self._users_queued_for)
            return
        if cls and function.name == "__init__":
            self._after_construction(cls)
        self.follow_if_open(root, summary)

    def run_script(self, module: Module) -> None:
        """Runs a file's top-level code, and queues the users of each variable that holds something which writes."""
        frame = Interpreter(self._program, module, None, module.scope)
        frame.run(module.code.tree.body)
        frame.line = len(module.code.line_starts)
        for name, value in sorted(frame.state.variables.items()):
            frame.read_all(frame.lookup(name))  # an importer, or the next cell, may read it
            is_definition = all(isinstance(node, _DEFINITIONS) for node in module.bindings.get(name, ()))
            if not is_definition and self._may_write_when_called(sketch := freeze(frame, value)):
                self._users.follow(module, name)
                uses = sum(not hasattr(node, "body") for node in module.units_mentioning(name))
                if uses == 1 and name not in frame.scope.captured:
                    self._outsiders.call(module, sketch)

    def follow_if_open(self, root: Root, summary: Summary) -> None:
        """Decides whether a root is open, and how far its callers have to be followed."""
        function = root.function
        self._weighed.update((function, write.event.site) for write in summary.writes)
        writes = [write for write in summary.writes if write.event.site and self._matters_outside(write, root)]
        known = [self._facts[write.event.site] for write in writes if write.event.site]
        hands_out = any(map(self._may_write_when_called, handed_out(self._program, function, summary)))
        if not writes and not hands_out:
            return
        self.open.append(OpenRoot(root, summary))
        if hands_out:
            self._queue_callers(root, writes)
        elif self._strangers.is_exported(*root) and not any(is_state(write, function) for write in writes):
            self._queue_callers_that_may_raise(root, writes)
        elif self._triage.is_worth_an_edit(known):
            self._queue_callers(root, writes)
        else:
            self._wait_for_more(root, summary, known)
            if any(facts.on_tensor for facts in known):
                self._queue_callers_that_may_raise(root, writes)

    def unexamined_writes(self, function: Function, summary: Summary) -> list[ast.AST | None]:
        """Returns the sites of a summary's writes that `follow_if_open` has not met in this function."""
        return [write.event.site for write in summary.writes if (function, write.event.site) not in self._weighed]

    def writes_seen_outside(self) -> list[SiteFacts]:
        """Returns the writes that can be seen outside their own function."""
        reaching = {write.event.site for _, summary in self.open for write in summary.writes}
        return [facts for site, facts in self._facts.items() if site in reaching or facts.is_flag]

    def _after_construction(self, cls: Class) -> None:
        """Calls a bare sequence of layers, and queues a class's users if one of its fields writes to its input."""
        program = self._program
        if program.classes.is_container(cls) and not program.classes.method(cls, "forward"):
            self._outsiders.call_instance(cls)
        if self._users_queued_for and cls not in self._users_queued_for:
            fields = program.fields(program.classes.any_instance(cls)).values()
            if any(not self._users_queued_for.isdisjoint(sketches.contents(sketch)) for sketch in fields):
                self._queue_users_of_instances(cls)

    def _wait_for_more(self, root: Root, summary: Summary, known: Sequence[SiteFacts]) -> None:
        """Weighs a root again if one of its writes turns out to deserve an edit, as a caller may show."""
        function = root.function
        if not all(facts.obstacles for facts in known):
            is_needed = partial(self._triage.is_worth_an_edit, known)
            self._users.postpone(root, is_needed, partial(self.follow_if_open, root, summary))
        has_unknown_type = any(not (facts.on_tensor or facts.on_other) for facts in known)
        is_own = function.module is self._target and not function.is_special
        may_matter = partial(self._outsiders.is_worth_a_search, function)
        if has_unknown_type and is_own and (not all(facts.obstacles for facts in known) or may_matter()):
            self._users.queue_local_callers(function.name)

    def _matters_outside(self, write: Write, root: Root) -> bool:
        """Whether callers could change a write's answer.

        They cannot for a running statistic that no method saves, which gets its obstacle here.
        """
        function, cls = root
        assert write.event.site
        facts = self._facts[write.event.site]
        if facts.obstacles and (function.is_initialiser or function.module is not self._target):
            return False
        if not (cls and is_state(write, function) and facts.on_tensor) or (facts.recorded and not facts.obstacles):
            return True
        if facts.obstacles and not self._outsiders.is_worth_a_search(function):
            return False
        methods, field = self._users.methods(cls), str(write.obj.home.key if write.obj.home else "")
        naming = [method.function.name for method in methods if method.function.mentions(field)]
        using = (method for method in methods if method.function.mentions(field, *naming) or not naming)
        summaries = filter(None, (method.summary(self._program) for method in using))
        saved = {obj.home.key for summary in summaries for obj in summary.saved if obj.home}
        is_saved = write.obj.home is not None and write.obj.home.key in saved
        if not is_saved and not facts.obstacles:
            facts.obstacles.add(ReasonKind.PART_OF_STATE())
        return is_saved

    def _may_write_when_called(self, sketch: Sketch) -> bool:
        held = sketches.contents(sketch)
        if sketches.judged_flags(sketch) or held & self._users_queued_for:
            return True
        return any(isinstance(item, Function) and self._triage.is_writing_closure(item) for item in held)

    def _queue_callers(self, root: Root, writes: Sequence[Write]) -> None:
        function, cls = root
        users = self._users
        self._users_queued_for.add(function)
        self.followed.add(root)
        if cls is None:
            users.follow(function.module, function.name)
            return
        if not function.is_special:
            users.follow_attribute(function.module, function.name)
        if function.is_special or any(is_state(write, function) for write in writes):
            self._queue_users_of_instances(cls)
            return
        for member in users.family(cls):
            users.add(method for method in users.methods(member) if method.function.mentions(function.name))

    def _queue_users_of_instances(self, cls: Class) -> None:
        for member in self._users.family(cls):
            self._users.add(self._users.methods(member))
            self._users_queued_for.add(member)
            self._users.follow(member.module, member.name)

    def _queue_callers_that_may_raise(self, root: Root, writes: Sequence[Write]) -> None:
        """Queues the callers of writes that have to stay, if they are few. One may show an error in backward."""
        function, cls = root
        on_fields = cls is None and all(write.obj.depth for write in writes)
        if function.module is not self._target or function.is_initialiser or on_fields:
            return
        if not self._outsiders.is_worth_a_search(function):
            return
        methods = self._users.methods(cls) if cls else []
        is_by_name = not (function.is_special or any(is_state(write, function) for write in writes))
        self._users.add(each for each in methods if not is_by_name or each.function.mentions(function.name))
        for name in sorted({function.name, cls.name if cls else ""} - {"", "forward", "__init__", "__call__"}):
            if len(self._program.index.users(function.module.path, name, "any")) <= MAX_USERS_FOR_HAZARDS:
                self._users.follow(function.module, name)
