"""Where the analysis of a file starts: at the code that may write, and at the code that may call a layer that does."""

from __future__ import annotations

import ast
from collections.abc import Collection, Hashable
from functools import partial

from deinplace.analysis.domain import sketches
from deinplace.analysis.domain.values import Instance, Sketch
from deinplace.analysis.driver.outsiders import Outsiders
from deinplace.analysis.driver.triage import Triage
from deinplace.analysis.driver.users import Root, Users
from deinplace.analysis.facts import SiteFacts
from deinplace.analysis.interpreter.statements import top_level_frame
from deinplace.analysis.limits import MAX_USERS_FOR_HAZARDS
from deinplace.analysis.machine.freezing import freeze
from deinplace.analysis.machine.program import Program
from deinplace.symbols.definitions import Class, Function

_REFLECTIVE = ("getattr", "children", "named_children", "modules", "named_modules", "_modules", "get_submodule")


class Starts:
    def __init__(self, program: Program, triage: Triage, users: Users, outsiders: Outsiders) -> None:
        self.program, self.triage, self.users, self.outsiders = program, triage, users, outsiders
        self.target = program.target
        self.flag_holders: dict[Class, None] = {}
        """The judged file's classes that hold a layer with one of its flags."""
        self._near_optimizers = any(
            "optim" in name.lower() for name in (*self.target.path.parts[-2:], *self.target.names.imports.values())
        ) or any(map(self.target.uses, ("optim", "Optimizer", "optimizer")))

    def add(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> None:
        """Queues a definition that may write, unless it only serves optimizers."""
        if self._near_optimizers and self.users.serves_optimizers(self.target, node):
            return
        if isinstance(node, ast.ClassDef):
            self._add_class(self.target.cls(node))
        else:
            self.users.add([Root(self.target.function(node))])
            self._postpone_local_callers(self.target.function(node))
            self._add_suppliers(self.target.function(node))

    def _add_class(self, cls: Class) -> None:
        """Queues the methods that write or may call a layer that does, for the class and for its subclasses."""
        methods = [*cls.methods.values(), *cls.setters.values()]
        writing = [method.name for method in methods if self.triage.may_write(method.node)]
        flagged = self._flagged_fields(cls)
        if flagged:
            self.flag_holders[cls] = None
        for name, sketch in flagged.items():
            if isinstance(name, str):
                self._watch(cls, name, sketch)
        unnamed = self.program.classes.is_container(cls) or not all(isinstance(name, str) for name in flagged)
        any_method_may_write = unnamed or self.target.mentions(cls.node, "max_norm")

        family = self.users.family(cls)

        def add(members: list[Class]) -> None:
            for member in members:
                roots = self.users.methods(member)
                calling = _may_call([root.function for root in roots], flagged)
                wanted = {*writing, *calling}
                self.users.add(root for root in roots if any_method_may_write or root.function.name in wanted)

        add(family if flagged or any_method_may_write or len(family) <= 1 + MAX_USERS_FOR_HAZARDS else [cls])
        self.users.postpone(cls, partial(self._may_be_edited, cls), partial(add, family))
        self._add_suppliers(cls)
        for name in writing:
            if name not in ("forward", "__init__") and name in cls.methods:
                self._postpone_local_callers(cls.methods[name])
        for inner in cls.node.body:
            if isinstance(inner, ast.ClassDef) and self.triage.may_write(inner):
                self.add(inner)

    def _add_suppliers(self, taker: Function | Class) -> None:
        """Queues the callers that pass in a layer, since that layer may save its output or change the dtype."""

        def is_needed() -> bool:
            non_flags = (facts for facts in self._facts_in(taker.node) if not facts.is_flag)
            return taker in self.program.sightings.given_layers and self.triage.is_worth_an_edit(non_flags)

        self.users.postpone((taker, "suppliers"), is_needed, partial(self.users.follow, self.target, taker.name))

    def _may_be_edited(self, cls: Class) -> bool:
        """Whether one of its writes may be rewritten, or cured with a copy."""
        known = self._facts_in(cls.node)
        return self.triage.is_worth_an_edit(known) or any(facts.hazards for facts in known)

    def _postpone_local_callers(self, function: Function) -> None:
        """Queues a function's callers in its own file, if they could show more about its writes."""

        def may_tell_more() -> bool:
            known = self._facts_in(function.node)
            return not known or any(facts.needs_finding or not (facts.on_tensor or facts.on_other) for facts in known)

        self.users.postpone(function, may_tell_more, partial(self.users.queue_local_callers, function.name))

    def _watch(self, cls: Class, name: str, sketch: Sketch) -> None:
        """Queues the code that reads a torch layer from a field. The project's own are followed by their class."""
        if any(self.users.is_used_by_framework(cls, word) for word in (name, *_REFLECTIVE)):
            self.outsiders.call(self.target, sketch)
        if not all(isinstance(shape.kind, Instance) for shape in sketch.shapes):
            handed = self.users.attribute_readers(name)
            self.program.sightings.watch(
                name, sketch, self.users.importers | {root.function.module.path for root in handed}
            )
            self.users.follow_attribute(self.target, name, self.users.importers)
            self.users.add(handed)

    def _flagged_fields(self, cls: Class) -> dict[Hashable, Sketch]:
        program = self.program
        fields = dict(program.fields(program.classes.any_instance(cls)))
        for name in cls.bindings.keys() - cls.methods.keys():
            if value := program.classes.class_attribute(cls, name):
                fields.setdefault(name, freeze(top_level_frame(program, self.target), value))
        return {name: sketch for name, sketch in fields.items() if sketches.judged_flags(sketch)}

    def _facts_in(self, node: ast.stmt | ast.expr) -> list[SiteFacts]:
        known = self.program.ledger.facts
        return [known[site] for site in known.within(node)]


def _may_call(methods: list[Function], fields: Collection[Hashable]) -> set[str]:
    """Returns the methods that may call the layer in one of the fields, or hand it to another method."""
    if not fields:
        return set()
    naming = {method.name for method in methods if method.mentions(*map(str, fields))} - {"__init__"}
    reaching = [*naming, *_REFLECTIVE, *(method.name for method in methods if method.mentions(*_REFLECTIVE))]
    given_input = (m for m in methods if any(parameter.arg not in m.defaults for parameter in m.parameters[1:]))
    return {"forward", "__init__", *naming, *(method.name for method in given_input if method.mentions(*reaching))}
