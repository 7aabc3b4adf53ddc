"""Control flow: runs a block of statements over abstract values."""

from __future__ import annotations

import ast
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field

from deinplace.analysis.domain.values import (
    DICT,
    LIST,
    NO_ATOMS,
    NONE,
    NOTHING,
    OPAQUE,
    SHARED,
    External,
    Obj,
    Value,
    atom,
    fresh,
    holding,
    join,
    join_all,
)
from deinplace.analysis.interpreter import laziness
from deinplace.analysis.interpreter.assignments import Assigner
from deinplace.analysis.limits import FIRST_SWEEP, MAX_ITERATIONS
from deinplace.analysis.machine import wrappers
from deinplace.analysis.machine.budget import TooComplex
from deinplace.analysis.machine.frame import Argument, Call
from deinplace.analysis.machine.program import Program
from deinplace.analysis.machine.state import State
from deinplace.analysis.models import containers, externals, sequences
from deinplace.symbols.definitions import Function, Module
from deinplace.symbols.scopes import Scope
from deinplace.syntax.names import imported
from deinplace.syntax.spelling import last_name
from deinplace.syntax.trees import walk


@dataclass
class Loop:
    holder: str
    """A variable for what it runs over, which it holds on to whatever becomes of that value's name."""
    viewed: Value = NOTHING
    """The containers that it reads as it goes, through `zip` or its kin."""
    breaks: list[State] = field(default_factory=list)
    continues: list[State] = field(default_factory=list)


class Interpreter(Assigner):
    def __init__(self, program: Program, module: Module, function: Function | None, scope: Scope) -> None:
        super().__init__(program, module, function, scope)
        self.result = NOTHING
        self.exits: list[State] = []
        self.loops: list[Loop] = []
        self._kept_by_raising = NOTHING  # a caller may catch the error, and go on
        self._sweep_at = FIRST_SWEEP

    def run(self, body: Sequence[ast.stmt]) -> Value:
        """Runs a function's body, and leaves the join of the states in which it returns."""
        self.block(body)
        if self.live:
            self._return(NONE)
        self.resume(self.exits)
        self.state.kept = join(self.state.kept, self._kept_by_raising)
        return containers.of_many(self, "list", self.yielded) if self.scope.generator else self.result

    def block(self, body: Sequence[ast.stmt]) -> Value:
        for statement in body:
            if not self.live:
                break
            if self.state.size > self._sweep_at:
                self._sweep()
            self.program.budget.spend(1 + self.state.size // 64 * (1 + len(self.attempts)))
            self.line = statement.lineno
            self.execute(statement)
            self.may_raise()
        return NOTHING

    def _sweep(self) -> None:
        """Drops the objects that are out of reach. Between statements, only the frame can refer to one."""
        held = [*self.state.variables.values(), self.result, self.yielded, self.outer]
        roots = [self.captured, *self.state.outside(), *(o for value in held for o in value.objects | value.doubtful)]
        self.state.retain(self.reachable(Value(objects=frozenset(roots))))
        self._sweep_at = FIRST_SWEEP + 2 * self.state.size

    def execute(self, node: ast.stmt) -> None:
        match node:
            case ast.Assign(targets, value):
                self._assign_all(targets, value)
            case ast.Expr(ast.Call() as call):
                self.call_statement(node, call)
            case ast.If(test, body, orelse):
                self.either(test, lambda: self.block(body), lambda: self.block(orelse))
            case ast.Return(returned):
                self._return(self.eval(returned) if returned else NONE)
            case ast.AugAssign():
                self.augment(node)
            case ast.For() | ast.AsyncFor() | ast.While():
                self._loop(node)
            case ast.AnnAssign(target, value=ast.expr() as value):
                self._assign_all([target], value)
            case ast.With() | ast.AsyncWith():
                self._with(node)
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name):
                self.bind(name, self.closure(node))
            case _:
                self._execute_rare(node)

    def _execute_rare(self, node: ast.stmt) -> None:
        match node:
            case ast.Expr(value):
                self.eval(value)
            case ast.Assert(test, message):
                self.eval_all(filter(None, (test, message)))
            case ast.Raise(exception):
                self.keep(self.eval(exception) if exception else NONE, doubtful=False)
                self.keep(self._stored_for_callers(), doubtful=False)
                self._kept_by_raising = join(self._kept_by_raising, self.state.kept)
                self.live = False
            case ast.Break() | ast.Continue():
                loop = self.loops[-1] if self.loops else Loop("")
                (loop.breaks if isinstance(node, ast.Break) else loop.continues).append(self.state.copy())
                self.live = False
            case ast.ClassDef(name):
                self._define_class(node, name)
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.Delete(targets):
                for target in targets:
                    if isinstance(target, ast.Name):
                        self.bind(target.id, NOTHING)
                    elif isinstance(target, ast.Subscript | ast.Attribute):
                        for obj in self.eval(target.value).objects:
                            if isinstance(target, ast.Subscript) or containers.is_indexable(self, obj):
                                containers.shuffle(self, obj)
            case ast.Match(subject, cases):
                self._match(self.eval(subject), cases)
            case _ if hasattr(node, "finalbody"):
                self._try(node)  # type: ignore[arg-type]  # `ast.TryStar` is newer than Python 3.10
            case ast.Pass() | ast.Global() | ast.Nonlocal() | ast.AnnAssign():
                pass
            case _:  # it may do anything with the variables that it names
                self.read_variables_later(sorted({part.id for part in walk(node) if isinstance(part, ast.Name)}))

    def _stored_for_callers(self) -> Value:
        """Returns the tensors that were put into arguments. A constructor that raises leaves no object."""
        if self.function and self.function.name == "__init__":
            return NOTHING
        changed = (cells for obj, cells in self.state.heap.items() if obj.argument)
        return join_all(value.buffers for cells in changed for value in cells.values() if value.tensor_like)

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        """Binds the names of an import. A global that only this binds is left to be looked up if it is used."""
        for name, origin in imported(node):
            if self.function or len(self.module.bindings.get(name, ())) > 1:
                self.bind(name, self.program.globals.imported(self.module, origin))

    def _assign_all(self, targets: list[ast.expr], node: ast.expr) -> None:
        if all(isinstance(target, ast.Tuple | ast.List) for target in targets):
            self.drain(node)
        value = self.eval(node)
        for position, target in enumerate(targets):
            depth = len(self.pending)
            self.pending += [value] if position + 1 < len(targets) else []
            name = (
                str(containers.constant_key(target.slice)) if isinstance(target, ast.Subscript) else last_name(target)
            )
            self.assign(target, self.flagged(name, node, value) if self.function else value)
            del self.pending[depth:]

    def _return(self, value: Value) -> None:
        self.read_all(value)
        self.result = join(self.result, value)
        self.exits.append(self.state.copy())
        self.live = False

    def _define_class(self, node: ast.ClassDef, name: str) -> None:
        self.bind(name, atom(self.module.cls(node, self.function)))
        captured = self.scope.captured if self.function else ()
        self.read_variables_later(sorted(each for each in captured if self.module.mentions(node, each)))

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> None:
        source = viewed = NOTHING
        if not isinstance(node, ast.While):
            self.drain(node.iter, stepwise=True)
            source = self.eval(node.iter)
            viewed = join_all(map(self.quietly, laziness.viewed(node.iter)))
        loop = Loop(f"#loop{len(self.loops)}", viewed.only(obj for obj in viewed.objects if obj.kind in (LIST, DICT)))
        self.loops.append(loop)
        self.state.variables[loop.holder] = join(source, loop.viewed) if loop.viewed.objects else source
        if not isinstance(node, ast.While) and (layers := sequences.in_order(self, source)):
            ends = self._iterate_in_order(node, layers, loop)
        else:
            ends = self._iterate(node, source, loop)
        self.loops.pop()
        self.resume(ends)
        self.block(node.orelse)
        self.resume(self.live_states() + loop.breaks)
        self.state.variables.pop(loop.holder, None)
        self.state.stale.pop((None, loop.holder), None)

    def _iterate(self, node: ast.For | ast.AsyncFor | ast.While, source: Value, loop: Loop) -> list[State]:
        """Returns the states in which the loop may run out."""
        endless = isinstance(node, ast.While) and isinstance(node.test, ast.Constant) and bool(node.test.value)
        skippable = isinstance(node, ast.While) or self.may_skip(node.iter, source)
        ends, outlines = [], set()
        for iteration in range(MAX_ITERATIONS):
            if isinstance(node, ast.While):
                self.test(node.test)
            if (iteration or skippable) and not endless:
                ends.append(self.state.copy())
            if iteration and (outline := self.state.outline()) in outlines:
                return ends
            outlines.add(outline if iteration else None)
            if not isinstance(node, ast.While):
                self._next_element(node, source, loop, first=iteration == 0)
            self._run_body(node.body, source, loop)
            if not self.live:
                return ends
        raise TooComplex

    def _iterate_in_order(self, node: ast.For | ast.AsyncFor, layers: Obj, loop: Loop) -> list[State]:
        """Runs a loop over layers in their order. In any order, an activation would overwrite its own result."""
        following = sequences.successors(self, layers)
        pending: list[tuple[Hashable, State]] = [(containers.START, self.state)]
        ends, seen = [], set()
        for before, state in pending:
            for key in following.get(before, ()):
                self.resume([state.copy()])
                if key == containers.END:
                    ends.append(self.state)
                    continue
                self.assign(node.target, self.load(layers, key) or NOTHING)
                self._run_body(node.body, holding(layers), loop)
                if self.live and (reached := (key, self.state.outline())) not in seen:
                    seen.add(reached)
                    pending.append((key, self.state))
        return ends

    def _run_body(self, body: list[ast.stmt], source: Value, loop: Loop) -> None:
        self.block(body)
        self.resume(self.live_states() + loop.continues)
        loop.continues = []
        self.program.budget.spend(self.state.size // 4)
        self.state.compact(spared=self.stored.keys() | source.objects)

    def _next_element(self, node: ast.For | ast.AsyncFor, source: Value, loop: Loop, *, first: bool) -> None:
        self.line = node.lineno
        self.observe((None, loop.holder))
        self.read_all(loop.viewed)
        element = containers.elements(self, source, "first" if first else "later")
        self.assign(node.target, containers.elements(self, source) if element is NOTHING else element)

    def _with(self, node: ast.With | ast.AsyncWith) -> None:
        if all(wrappers.copies_saves(self.module, item) for item in node.items):
            earlier = self.state.saved.copy()
            self.block(node.body)
            self.state.saved = {obj: saves for obj, saves in earlier.items() if obj in self.state.saved}
            return
        outside = self.grad, self.switches_grad
        makers = [self._enter(item) for item in node.items]
        inside = self.grad
        self.mixes_modes |= inside != outside[0] or not all(map(wrappers.is_known, makers))
        if all(map(wrappers.is_known, makers)):
            self.block(node.body)
        else:  # it may swallow an exception, and go on from any point of the block
            self.ledger.catching.add(node)
            self.attempts.append(self.state.copy())
            self.block(node.body)
            self.resume([*self.live_states(), self.attempts.pop()])
        if self.grad == inside or inside != outside[0]:
            self.grad, self.switches_grad = outside

    def _enter(self, item: ast.withitem) -> Value:
        """Enters a context manager, and returns what makes it."""
        grad, node = self.grad, item.context_expr
        maker = self._maker(node.func) if isinstance(node, ast.Call) else NOTHING
        manager = self.eval(node)
        if maker is NOTHING or any(map(wrappers.switch_mode, manager.atoms)):
            maker = manager
        self.grad = wrappers.mode_inside(maker, grad)
        entered = externals.unknown(self, Call([Argument(manager._replace(atoms=NO_ATOMS))]))
        if item.optional_vars:
            self.assign(item.optional_vars, entered)
        return maker

    def _maker(self, callee: ast.expr) -> Value:
        """Returns a callee without calling it. The method of an object of unknown type counts as a library's."""
        if isinstance(callee, ast.Attribute) and self.quietly(callee.value).has(OPAQUE):
            return atom(External(callee.attr))
        return self.quietly(callee)

    def _try(self, node: ast.Try) -> None:
        loop = self.loops[-1] if self.loops else Loop("")
        jumps = [(states, len(states)) for states in (loop.breaks, loop.continues, self.exits)]
        self.attempts.append(self.state.copy())
        self.block(node.body)
        raised = self.attempts.pop()
        self.block(node.orelse)
        ends = self.live_states()
        for handler in node.handlers:
            self.resume([raised.copy()])
            if handler.name:
                self.bind(handler.name, fresh(OPAQUE, sharing=SHARED))
            self.block(handler.body)
            ends += self.live_states()
        if node.finalbody:
            for states, earlier in jumps:  # a path that jumps out runs it too
                jumped, states[earlier:] = states[earlier:], []
                self.resume(jumped)
                self.pending.append(self.result if states is self.exits else NOTHING)
                self.block(node.finalbody)
                self.pending.pop()
                states += self.live_states()
            self.resume([raised])
            self.block(node.finalbody)
        self.resume(ends)
        self.block(node.finalbody)

    def _match(self, subject: Value, cases: list[ast.match_case]) -> None:
        before, ends = self.state, []
        inside = subject._replace(objects=self.reachable(subject), piece=None)
        self.read_all(subject)
        for case in cases:
            self.resume([before.copy()])
            for part in walk(case.pattern):
                if name := getattr(part, "name", None) or getattr(part, "rest", None):
                    self.bind(name, inside)
            if case.guard:
                self.test(case.guard)
            self.block(case.body)
            ends += self.live_states()
        self.resume([*ends, before])


def top_level_frame(program: Program, module: Module) -> Interpreter:
    """Returns a frame in which a module's globals can be evaluated."""
    program.memo.note(module.path)
    return Interpreter(program, module, None, Scope())
