"""The work list: the definitions to analyse, which grows by the users of whatever has an effect on its callers."""

from __future__ import annotations

import ast
from collections import defaultdict, deque
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from deinplace.analysis.domain.values import Context, Instance, Shape, Sketch
from deinplace.analysis.interpreter import relevance
from deinplace.analysis.limits import FOR_USERS, MAX_CALLERS_FOR_CONTEXT, MAX_FILES, MAX_USERS
from deinplace.analysis.machine.program import Program
from deinplace.analysis.machine.summary_store import Summary
from deinplace.symbols.concordance import File
from deinplace.symbols.definitions import Class, Function, Module
from deinplace.symbols.index import Relation
from deinplace.symbols.surroundings import taken_attributes
from deinplace.syntax.spelling import names_in
from deinplace.syntax.words import Use


class Root(NamedTuple):
    """A function or method, judged for any caller."""

    function: Function
    cls: Class | None = None

    def context(self, program: Program) -> Context:
        function, cls = self
        context = [program.globals.any_argument(function, parameter) for parameter in function.parameters]
        if cls and function.takes_self:
            instance = Instance(cls, None) if function.name == "__init__" else program.classes.any_instance(cls)
            context[0] = Sketch(shapes=frozenset({Shape(instance)}))
        elif cls and "classmethod" in function.decorators and context:
            context[0] = Sketch(frozenset({cls}))
        return tuple(context)

    def summary(self, program: Program) -> Summary | None:
        return program.summaries.get(self.function, self.context(program), "on")


class Users:
    """The work list."""

    def __init__(self, program: Program) -> None:
        self.program, self.target = program, program.target
        self.queue: deque[Root | Module] = deque()
        """A module stands for its top-level code."""
        self._waiting: dict[Hashable, tuple[Callable[[], bool], Callable[[], None]]] = {}
        self.cut_short = False
        """Some users were left unread, so whatever has an effect on its callers counts as an entry point."""
        self.large_families: set[Class] = set()
        """The classes that have subclasses which were left unread."""
        self._queued: set[Root | Module] = set()
        self._judged: defaultdict[ast.AST | Module, int] = defaultdict(int)
        self._outside = 0
        self._allowed = 0
        self.spent = 0
        """The steps that users in other files have taken."""
        self._followed: set[tuple[Module, str, Relation]] = set()

    def add(self, items: Iterable[Root | Module]) -> None:
        for item in items:
            if item in self._queued:
                continue
            is_outside = (item if isinstance(item, Module) else item.function.module) is not self.target
            self._outside += is_outside
            if is_outside and self._outside > MAX_USERS:
                self.leave_unread(item)
            else:
                self._queued.add(item)
                self._judged[_code_of(item)] += 1
                self.queue.append(item)

    def leave_unread(self, item: Root | Module) -> None:
        self._judged[_code_of(item)] -= item in self._queued
        self.cut_short = True
        if isinstance(item, Root) and item.cls:
            self.large_families.update(self.program.classes.ancestry(item.cls))

    @property
    def has_steps_left(self) -> bool:
        if self.spent >= self._allowed:
            writes = (facts for facts in self.program.ledger.facts.values() if facts.on_tensor and not facts.obstacles)
            self._allowed = FOR_USERS.of(sum(facts.needs_finding or facts.is_flag for facts in writes))
        return self.spent < self._allowed

    def is_foreign(self, item: Root | Module) -> bool:
        """Whether it is code of another file, or a method as a class of another file inherits it."""
        return (item if isinstance(item, Module) else (item.cls or item.function).module) is not self.target

    def has_judged(self, code: ast.AST | Module) -> bool:
        """Whether a function, or a file's top-level code, was analysed for any caller."""
        return self._judged[code] > 0

    def postpone(self, key: Hashable, is_needed: Callable[[], bool], step: Callable[[], None]) -> None:
        """Keeps a step until `is_needed`. Most writes need no edit, and then who uses them does not matter."""
        self._waiting[key] = is_needed, step

    def resume(self) -> None:
        for key, (is_needed, step) in list(self._waiting.items()):
            if is_needed():
                del self._waiting[key]
                step()

    def methods(self, cls: Class) -> list[Root]:
        names = dict.fromkeys(name for base in self.program.classes.ancestry(cls) for name in base.methods)
        methods = filter(None, (self.program.classes.method(cls, name) for name in names))
        read: Iterable[Function] = (
            method for method in methods if not relevance.is_inherited_from_framework(self.program, cls, method)
        )
        read = chain(read, (setter for base in self.program.classes.ancestry(cls) for setter in base.setters.values()))
        return [Root(method, cls) for method in read if method.module is self.target or not method.is_initialiser]

    def is_used_by_framework(self, cls: Class, name: str) -> bool:
        """Whether a base class that is too large to read may call this method, or use this field."""
        large = [base for base in self.program.classes.ancestry(cls) if relevance.is_framework(self.program, base)]
        return any(name in ("forward", "__call__") or base.module.mentions(base.node, name) for base in large)

    def family(self, cls: Class) -> list[Class]:
        """Returns the class and its subclasses."""
        found = [cls]
        for parent in found:
            names = self.program.surroundings.aliases(parent.module, parent.name)
            for module, node in (each for home, name in names for each in self._mentions(home, name, "base")):
                other = module.cls(node) if isinstance(node, ast.ClassDef) else None
                if other and other not in found and parent in self.program.classes.ancestry(other):
                    found.append(other)
            if (
                len(found) > MAX_USERS
                or len(self.program.index.users(parent.module.path, parent.name, "base")) > MAX_FILES
            ):
                self.cut_short = True
                self.large_families.add(cls)
                return found[:1]
        return found

    def follow(self, origin: Module, name: str) -> None:
        """Adds the users of a top-level name."""
        for module, node in self._new_mentions(origin, name, "any"):
            if isinstance(node, ast.ClassDef) and self.program.classes.is_optimizer(module.cls(node)):
                self.program.memo.note_escape(self.program.globals.lookup(origin, name).atoms)
                continue
            if not (isinstance(node, ast.FunctionDef) and self._is_passed_on(origin, name, module, node)):
                self.add(self._roots(module, node, name))

    def follow_attribute(self, origin: Module, name: str, among: Collection[Path] | None = None) -> None:
        """Adds the code that takes a method or field of this name from some object."""
        for module, node in self._new_mentions(origin, name, "attribute", among):
            for root in self._roots(module, node, name):
                method = root.function if isinstance(root, Root) else None
                if _takes_attribute(method.module if method else module, method.node if method else node, name):
                    self.add([root])

    def attribute_readers(self, name: str) -> list[Root]:
        """Returns the functions, in any file around the judged one, that take an attribute from a parameter."""
        found: list[Root] = []
        for module in self.program.surroundings.parsed(self.target, taken_attributes, name, _takes_from_parameter):
            for use in filter(_is_on_parameter, module.uses(name) if module is not self.target else ()):
                found += (root for root in self._roots(module, use.definitions[0], name) if isinstance(root, Root))
        return found

    @cached_property
    def importers(self) -> set[Path]:
        """The files that may import one of the judged file's definitions."""
        target = self.target
        own = (name for name in target.bindings if name not in target.names.imports)
        return {user for name in own for user in self.program.index.users(target.path, name, "import")}

    def serves_optimizers(self, module: Module, node: ast.stmt) -> bool:
        """Whether it is an optimizer, or a helper that optimizers use and no other class does."""
        classes: list[Class] = []
        pending, seen = [(module, node)], {node}
        while pending and len(seen) <= MAX_USERS:
            module, node = pending.pop()
            if isinstance(node, ast.ClassDef):
                classes.append(module.cls(node))
                if not self.program.classes.is_optimizer(classes[-1]):
                    return False
            elif isinstance(node, ast.FunctionDef):
                if len(self.program.index.users(module.path, node.name, "import")) > MAX_FILES:
                    return False
                for other, user in self._mentions(module, node.name, "import"):
                    if user not in seen and (other is module or other.calls(user, node.name)):
                        seen.add(user)
                        pending.append((other, user))
        return bool(classes) and not pending

    def queue_local_callers(self, name: str) -> None:
        """Callers in the same file show which dtypes and gradient modes a function meets."""
        callers = [
            node
            for node in self.target.units_mentioning(name)
            if getattr(node, "name", "") != name
            if self.target.calls(node, name) or self.target.mentions(node, "vmap")
        ]
        for node in callers if len(callers) <= MAX_CALLERS_FOR_CONTEXT else ():
            roots = self._roots(self.target, node, name)
            self.add(r for r in roots if isinstance(r, Module) or r.function.calls(name) or r.function.mentions("vmap"))

    def _new_mentions(
        self, origin: Module, name: str, use: Relation, among: Collection[Path] | None = None
    ) -> Iterator[tuple[Module, ast.stmt]]:
        if (origin, name, use) not in self._followed:
            self._followed.add((origin, name, use))
            yield from self._mentions(origin, name, use, among)

    def _mentions(
        self, origin: Module, name: str, use: Relation, among: Collection[Path] | None = None
    ) -> Iterator[tuple[Module, ast.stmt]]:
        """Yields the top-level definitions and statements that mention a name, under any import alias."""
        index = self.program.index
        paths = [path for path in index.users(origin.path, name, use) if among is None or path in among]
        self.cut_short |= len(paths) > MAX_FILES
        for path in [origin.path] if len(paths) > MAX_FILES or (self.cut_short and use != "base") else paths:
            if module := index.concordance.module(path, self.target):
                aliases = {alias for alias, dotted in module.names.imports.items() if dotted.endswith(f".{name}")}
                yield from ((module, node) for node in module.units_mentioning(name, *aliases))
                if use != "attribute" and module is not origin:
                    for alias in sorted(aliases - {name}):  # it may be exported under that name
                        yield from self._mentions(module, alias, use)

    def _roots(self, module: Module, node: ast.stmt, name: str) -> list[Root | Module]:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            return [Root(module.function(node))]
        if not isinstance(node, ast.ClassDef):
            return [] if node in module.bindings.get("__all__", ()) and _only_spells(node) else [module]
        cls = module.cls(node)
        methods = self.methods(cls)
        using = [root for root in methods if root.function.owner is cls and root.function.mentions(name)]
        # What a constructor makes, any method may use.
        return [*(using if using and all(root.function.name != "__init__" for root in using) else methods)]

    def _is_passed_on(self, origin: Module, name: str, module: Module, user: ast.stmt) -> bool:
        """Whether a function only names a class. The class then escapes, and the function is not followed."""
        classes = [item for item in self.program.globals.lookup(origin, name).atoms if isinstance(item, Class)]
        if passed_on := bool(classes) and module.mentions(user, name) and not module.calls(user, name):
            self.program.memo.note_escape(classes)
        return passed_on


def _only_spells(statement: ast.stmt) -> bool:
    return not names_in(statement, ast.Load)


def _code_of(item: Root | Module) -> ast.AST | Module:
    return item if isinstance(item, Module) else item.function.node


def _takes_attribute(module: Module, node: ast.stmt | ast.expr, name: str) -> bool:
    """Whether the code takes the attribute from something other than `self` or an imported module."""
    uses = (use.node for use in module.uses_in(node, name))
    owners = (use.value for use in uses if isinstance(use, ast.Attribute))
    return any(getattr(owner, "id", "") != "self" and not module.names.dotted(owner) for owner in owners)


def _takes_from_parameter(file: File, name: str) -> bool:
    return any(map(_is_on_parameter, file.uses(name)))


def _is_on_parameter(use: Use) -> bool:
    if not isinstance(use.node, ast.Attribute) or _is_inspected(use):
        return False
    return getattr(use.node.value, "id", "") in use.parameters - {"self"}


def _is_inspected(use: Use) -> bool:
    """Whether an attribute is only assigned, or read as in `model.act.inplace`."""
    parent = use.around[0]
    is_setting = isinstance(parent, ast.Attribute) and not isinstance(use.around[1], ast.Call | ast.Subscript | ast.For)
    return is_setting or isinstance(getattr(use.node, "ctx", None), ast.Store)
