"""`volatile` followed values, and `no_grad` follows lines: wraps the statements that those values reach.

Leaving a statement outside costs memory, and putting one inside wrongly stops learning. So a
statement goes inside only if every graph that it could build was cut off by the same flag.
"""

from __future__ import annotations

import ast
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.inference.facts import Namespace
from deinplace.legacy.inference.values import ALWAYS, INHERITED, SOMETIMES, flags_of
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.nodes import argument, is_repeatable, own_nodes
from deinplace.legacy.patterns.removal import dropped
from deinplace.legacy.rulings import Rulings
from deinplace.legacy.signs import last_name, words
from deinplace.syntax.layout import FUNCTIONS
from deinplace.syntax.trees import BLOCK_FIELDS, SCOPES
from deinplace.transforms.cst.replace import Replace
from deinplace.transforms.cst.wrap_in_with import WrapInWith
from deinplace.transforms.editing.changes import by_lines
from deinplace.transforms.editing.edits import Change

_BUILD_NO_GRAPH = words("eval zero_grad append extend format write flush info debug items keys values size")
_WITHOUT_AUTOGRAD = {*sys.stdlib_module_names, "numpy", "scipy", "tqdm"}
_SETTINGS = ("self", "args", "opt", "opts", "options", "config", "cfg", "params")


@dataclass(frozen=True)
class Reach:
    """The graphs that a statement builds: those that were volatile, and whether there may be others."""

    flags: frozenset[str] = frozenset()
    """Those of the graphs that it builds today, and did not build then."""
    live: bool = False
    """It may build a graph that is needed."""


def _propose(file: OldFile) -> Rulings:
    wrapped = set()
    if file.era == "0.3":
        owners = [file.code.tree, *(node for node in file.nodes if isinstance(node, FUNCTIONS))]
        for owner in owners:
            finder = _BlockFinder(file, owner)
            yield from finder.run()
            if finder.wrapped:
                wrapped.add(owner)
    for node in file.each(ast.Attribute):
        if node.attr == "volatile" and _is_tensor(file, node.value):
            yield from _attribute(file, node, file.scope_of(node) in wrapped)


def _is_tensor(file: OldFile, node: ast.expr) -> bool:
    kind = file.facts[node].kind
    return kind == "tensor" or (kind == "unknown" and last_name(node) not in _SETTINGS)


def _attribute(file: OldFile, node: ast.Attribute, wrapped: bool) -> Rulings:
    parent = file.parents[node]
    if isinstance(node.ctx, ast.Load):
        if not any(
            isinstance(outer, ast.keyword) and outer.arg == "volatile" and _wraps(file, outer)
            for outer in file.ancestors(node)
        ):
            yield file.rewrite(node, f"not {file.torch}.is_grad_enabled()", "is always False now")
    elif isinstance(parent, ast.Assign) and len(parent.targets) == 1:
        cleared = isinstance(parent.value, ast.Constant) and not parent.value.value
        owner = file.facts[node.value]
        if cleared and owner.volatile and owner.grad and is_repeatable(node.value):
            name = file.text(node.value)
            yield file.change(
                parent,
                "made a constant of a volatile result",
                Change(file.code.span(parent), Replace((f"{name} = {name}.detach()",))),
            )
        elif cleared or wrapped or file.era != "0.3":
            yield file.change(parent, "does nothing now", dropped(file, parent))
        else:
            yield file.report(parent, "does nothing now", "run what depends on it under `torch.no_grad()`")


def _wraps(file: OldFile, keyword: ast.keyword) -> bool:
    call = file.parents[keyword]
    return isinstance(call, ast.Call) and file.dotted(call.func).endswith(".Variable")


class _BlockFinder:
    """Finds the blocks of one function, or of a module's top level."""

    def __init__(self, file: OldFile, owner: ast.Module | ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        self._file = file
        self._facts = file.facts
        self._owner = owner
        self._nodes = list(own_nodes(owner.body))
        self.wrapped = False
        self._doubts: list[ast.stmt] = []

    def run(self) -> Rulings:
        """Yields the blocks to wrap, and the places that are in doubt."""
        carriers = [
            node for node in self._nodes if isinstance(node, ast.expr) and self._flags(node) - {INHERITED, SOMETIMES}
        ]
        if not carriers:
            return
        self._first_line = min(node.lineno for node in carriers)
        # Backward through a volatile value raised, so unseen code must have ended the volatility.
        misread = any(
            isinstance(node, ast.Attribute) and node.attr == "backward" and self._facts[node.value].volatile == ALWAYS
            for node in self._nodes
        )
        if not misread:
            yield from self._block(self._owner.body)
        reason = "what depended on it built no graph, and today does; put those parts alone under `torch.no_grad()`"
        for statement in self._doubts[:1]:
            yield self._file.report(statement, "may mix a volatile value with training", reason)
        for source in (node for node in carriers if isinstance(node, ast.Call) and argument(node, None, "volatile")):
            if misread or (not self.wrapped and self._escapes()):
                yield self._file.report(source, "reaches code that cannot be seen", reason)

    def _escapes(self) -> bool:
        returned = [node.value for node in self._nodes if isinstance(node, ast.Return | ast.Yield) and node.value]
        if not any(map(self._flags, returned)):
            return False
        scope = self._facts.scopes[self._owner]
        for caller in self._facts.scopes.values():
            values = [self._facts[node] for node in own_nodes(caller.node.body)]
            calls = (node for node in own_nodes(caller.node.body) if isinstance(node, ast.Call))
            given = [
                self._facts[each] for call in calls if self._facts[call.func].kind == "object" for each in call.args
            ]
            carriers = [*given, *(value for value in values if value.grad)]
            if any(v.ref is scope for v in values) and any(v.volatile not in ("", SOMETIMES) for v in carriers):
                return False
        return True

    def _flags(self, node: ast.AST) -> set[str]:
        return flags_of([self._facts[node]])

    def _block(self, body: list[ast.stmt]) -> Rulings:
        run: list[ast.stmt] = []
        idle: list[ast.stmt] = []
        current = ""
        for statement in body:
            reach = self._reach(statement)
            flag = next(iter(reach.flags)) if len(reach.flags) == 1 else ""
            if not reach.flags and not reach.live and self._stands_alone(statement):
                idle.append(statement)
                continue
            fits = (
                bool(flag)
                and flag != SOMETIMES
                and not reach.live
                and self._stands_alone(statement)
                and self._holds(flag)
            )
            if fits and flag == current:
                run += [*idle, statement]
            else:
                yield from self._wrap(run, current)
                run, current = ([statement], flag) if fits else ([], "")
                if not fits:
                    yield from self._descend(statement, reach)
            idle = []
        yield from self._wrap(run, current)

    def _descend(self, statement: ast.stmt, reach: Reach) -> Rulings:
        blocks = [] if isinstance(statement, SCOPES) else list(_blocks(statement))
        for block in blocks:
            yield from self._block(block)
        if reach.flags and not blocks:
            self._doubts.append(statement)

    def _stands_alone(self, statement: ast.stmt) -> bool:
        code = self._file.code
        return not self._file.shares_line(statement) and not code.text.startswith("elif", code.start(statement))

    def _holds(self, flag: str) -> bool:
        """Whether the flag still has the value that it had when the Variable was made."""
        parts = {ast.unparse(node) for node in ast.walk(ast.parse(flag)) if isinstance(node, ast.Name | ast.Attribute)}
        return not any(
            isinstance(node, ast.Name | ast.Attribute)
            and isinstance(node.ctx, ast.Store)
            and node.lineno >= self._first_line
            and ast.unparse(node) in parts
            for node in self._nodes
        )

    def _reach(self, statement: ast.stmt) -> Reach:
        flags: set[str] = set()
        live = isinstance(statement, SCOPES)
        pending: list[tuple[ast.AST, bool]] = [] if live else [(statement, False)]
        while pending:
            node, cut_off = pending.pop()
            live |= node in self._facts.learning or isinstance(node, (ast.Yield, ast.YieldFrom, ast.Await, *FUNCTIONS))
            if isinstance(node, ast.Call | ast.BinOp | ast.AugAssign | ast.Subscript):
                own, needed = self._graphs(node)
                flags |= own
                live |= needed and not cut_off
                cut_off |= bool(own) and not needed
            cut_off |= isinstance(node, ast.Attribute) and node.attr == "data"
            pending += [(child, cut_off) for child in ast.iter_child_nodes(node)]
        return Reach(frozenset(flags), live)

    def _graphs(self, node: ast.Call | ast.BinOp | ast.AugAssign | ast.Subscript) -> tuple[set[str], bool]:
        """Returns the flags of the graphs that one operation builds, and whether it may build one without a flag."""
        results = [leaf for leaf in self._facts[node].leaves() if leaf.kind in ("tensor", "unknown") and leaf.grad]
        flags = {leaf.volatile for leaf in results} - {"", INHERITED}
        unflagged = [leaf for leaf in results if not leaf.volatile]
        if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
            return set(), False
        if not isinstance(node, ast.Call):
            return flags, any(leaf.kind == "tensor" or leaf.wrap == "variable" for leaf in unflagged)
        callee, dotted = self._facts[node.func], self._file.dotted(node.func)
        in_container = self._facts[getattr(node.func, "value", node.func)].kind in ("sequence", "mapping", "text")
        idle = last_name(node.func) in _BUILD_NO_GRAPH or (in_container and isinstance(node.func, ast.Attribute))
        if (idle and callee.kind != "function" and not flags) or dotted.partition(".")[0] in _WITHOUT_AUTOGRAD:
            return set(), False
        if callee.kind not in ("function", "object"):
            return flags, bool(unflagged) and not dotted.endswith(".Variable")
        given = set().union(*map(self._flags, [*node.args, *(keyword.value for keyword in node.keywords)]))
        discarded = isinstance(self._file.parents[node], ast.Expr)
        if discarded or not results:
            flags |= given - {INHERITED}
        hidden = not (given or self._flags(node)) and self._calls_further(callee.ref)
        return flags, hidden or (bool(unflagged) and not discarded and not self._is_absorbed(node, flags))

    def _is_absorbed(self, call: ast.Call, flags: set[str]) -> bool:
        """Whether each of a call's results that is not volatile only meets values that are, under the same flags."""
        match self._file.parents[call], self._facts[call].items:
            case ast.Assign([ast.Tuple(targets)]), tuple(items) if flags and len(items) == len(targets):
                plain = [target for target, item in zip(targets, items, strict=True) if not flags_of([item])]
            case _:
                return False
        names = {getattr(target, "id", "") for target in plain}
        reads = (node for node in ast.walk(self._owner) if isinstance(node, ast.Name) and node.id in names)
        uses = [self._file.parents[node] for node in reads if isinstance(node.ctx, ast.Load)]
        is_local = isinstance(self._owner, FUNCTIONS) and names.isdisjoint(["", *_declared(self._owner)])
        return is_local and all(isinstance(use, ast.BinOp | ast.Call) and self._is_only(use, flags) for use in uses)

    def _is_only(self, node: ast.AST, flags: set[str]) -> bool:
        """Whether all that an operation gives is volatile under some flags, and it runs no backward pass."""
        return {leaf.volatile for leaf in self._facts[node].leaves()} == flags and node not in self._facts.learning

    def _calls_further(self, function: object) -> bool:
        """Whether a function of the project runs code that might train out of sight."""
        assert isinstance(function, Namespace)
        calls = (node for node in ast.walk(function.node) if isinstance(node, ast.Call))
        callees = (self._facts.values[call.func] for call in calls if call.func in self._facts.values)
        return any(callee.kind != "external" and callee.ref is not function for callee in callees)

    def _wrap(self, run: list[ast.stmt], flag: str) -> Rulings:
        if not run:
            return
        wrapper = WrapInWith(self._context(flag), self._indent_step(run[0]))
        says = "depended on a volatile value, and so built no graph"
        yield self._file.change(run[0], says, by_lines(self._file, run[0], run[-1], wrapper))
        self.wrapped = True

    def _indent_step(self, statement: ast.stmt) -> str:
        code = self._file.code
        nested = (
            node
            for node in [statement, *self._file.nodes]
            if isinstance(node, ast.stmt) and self._file.parents[node] is not code.tree
        )
        for node in nested:
            outer = next(outer for outer in self._file.ancestors(node) if isinstance(outer, ast.stmt))
            if step := (code.indent(node) or "").removeprefix(code.indent(outer) or ""):
                return step
        return "    "

    def _context(self, flag: str) -> str:
        torch = self._file.torch
        if flag == ALWAYS:
            return f"{torch}.no_grad()"
        test = ast.parse(flag, mode="eval").body
        match test:
            case ast.UnaryOp(op=ast.Not(), operand=ast.Compare() | ast.Attribute(attr="training") as positive):
                enabled = ast.unparse(positive)
            case ast.UnaryOp(op=ast.Not(), operand=positive):
                enabled = f"bool({ast.unparse(positive)})"
            case _:
                enabled = ast.unparse(ast.UnaryOp(ast.Not(), test))
        # A layer must not turn gradients back on inside its caller's `no_grad`.
        nested = getattr(self._owner, "name", "") == "forward" or any(
            INHERITED in self._flags(node) or SOMETIMES in self._flags(node)
            for node in self._nodes
            if isinstance(node, ast.Name)
        )
        return f"{torch}.set_grad_enabled({f'{torch}.is_grad_enabled() and ' if nested else ''}{enabled})"


def _declared(function: ast.AST) -> list[str]:
    return [name for node in ast.walk(function) if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names]


def _blocks(statement: ast.AST) -> Iterator[list[ast.stmt]]:
    for field in BLOCK_FIELDS:
        children = getattr(statement, field, [])
        if children and isinstance(children[0], ast.stmt):
            yield children
        else:
            for child in children:
                yield from _blocks(child)


RULE = legacy_rule(
    "legacy-volatile",
    _propose,
    "What depended on a volatile value runs under `torch.no_grad()`",
    "Since PyTorch 0.4 the flag does nothing, so evaluation builds a graph. Only the statements that the value "
    "reaches are wrapped: `.data` ended its volatility, and the code after that may be training.",
    "net = nn.Linear(2, 2)\nx = Variable(torch.ones(1, 2), volatile=True)\nscores = net(x)",
    *("Variable(torch.ones(1, 2), volatile=True)", "torch.ones(1, 2)"),
    *("scores", "with torch.no_grad():\n    scores"),
)
