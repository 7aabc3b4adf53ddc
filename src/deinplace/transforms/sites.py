"""A judged write in its place in the source, and the edits and proposals made from it."""

from __future__ import annotations

import ast
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from deinplace.analysis import dtypes, operators
from deinplace.analysis.definitions import Module, last_name
from deinplace.analysis.ledger import Facts, Ledger, Save
from deinplace.analysis.names import BLOCK_FIELDS, SCOPES
from deinplace.analysis.scopes import Scope
from deinplace.analysis.sites import is_underscored
from deinplace.analysis.values import BOOL, DEFAULT, INTEGERS, Value, may_promote
from deinplace.records import Edit, Location, Proposal, Splice
from deinplace.sourcecode import Code, Positioned

Choice = TypeVar("Choice")
LOOPS = (ast.For, ast.AsyncFor, ast.While)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_PURE_BUILTINS = frozenset({"len", "min", "max", "int", "float", "abs", "range", "list", "tuple", "slice"})
_RANDOM = re.compile(r"rand|dropout|multinomial|bernoulli|normal$|poisson|gumbel|rrelu")
_TRAILING_COMMENT = re.compile(r"[ \t]*#[^\r\n]*")
_SEMICOLON = re.compile(r"[ \t]*;")
_QUOTE_LIMIT = 60


class Subject:
    """The file that is being rewritten."""

    def __init__(self, module: Module, ledger: Ledger) -> None:
        self.module, self.ledger = module, ledger
        self.code, self.names = module.code, module.names
        self.uses_autocast = "autocast" in self.code.text
        self.parents: dict[ast.AST, ast.AST] = {}
        lines = sorted(getattr(node, "lineno", 0) for node, facts in ledger.facts.items() if facts.on_tensor)
        tops = self.code.tree.body
        written = {top for top in tops if _any_between(lines, top.lineno, top.end_lineno or top.lineno)}
        is_script = not all(isinstance(top, SCOPES) for top in written)
        for top in tops:
            self.parents[top] = self.code.tree
            if top in written or (is_script and not isinstance(top, SCOPES)):
                self.parents.update((child, node) for node in ast.walk(top) for child in ast.iter_child_nodes(node))
        known = [(node, facts) for node, facts in ledger.facts.items() if facts.on_tensor and node in self.parents]
        self.sites = {
            node: Site(self, node, facts)
            for node, facts in sorted(known, key=lambda pair: _position(pair[0]))
            if isinstance(node, ast.stmt | ast.expr)
        }

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def scope_of(self, node: ast.AST) -> ast.FunctionDef | ast.AsyncFunctionDef | ast.Module:
        return next((outer for outer in self.ancestors(node) if isinstance(outer, FUNCTIONS)), self.code.tree)

    def names_in_scope(self, node: ast.AST) -> Scope:
        scope = self.scope_of(node)
        return self.module.scope if isinstance(scope, ast.Module) else self.module.function(scope).scope

    def block_of(self, statement: ast.stmt) -> list[ast.stmt]:
        blocks = (getattr(self.parents[statement], field, ()) for field in BLOCK_FIELDS)
        return next(block for block in blocks if isinstance(block, list) and statement in block)

    def text(self, node: Positioned) -> str:
        return self.code.segment(node)

    def value(self, node: ast.AST) -> Value:
        return self.ledger.value(node)

    def new_name(self, near: ast.AST, *wishes: str, taken: Iterable[str] = ()) -> str:
        scope = self.scope_of(near)
        within = self.code.text if isinstance(scope, ast.Module) else self.text(scope)
        return self.names.unused(*wishes, within=within, taken=taken)

    def is_pure(self, root: ast.AST) -> bool:
        """Whether evaluating it twice, or at another moment, is the same as once."""
        return all(self._is_pure(node) for node in ast.walk(root))

    def _is_pure(self, node: ast.AST) -> bool:
        if not isinstance(node, ast.Call):
            return not isinstance(node, ast.NamedExpr | ast.Yield | ast.YieldFrom | ast.Await)
        name = last_name(node)
        if is_underscored(name) or _RANDOM.search(name) or any(k.arg in ("inplace", "out") for k in node.keywords):
            return False
        if dotted := self.names.dotted(node.func):
            return dotted.startswith("math.") or operators.function(dotted) is not None
        if isinstance(node.func, ast.Attribute):
            return (operators.method(name) is not None and self.value(node.func.value).tensor_like) or name == "size"
        return name in _PURE_BUILTINS

    def may_promote(self, target: Value, operand: Value) -> bool:
        theirs = dtypes.of(operand)
        if self.uses_autocast and operand.tensor_like and theirs != BOOL and theirs not in INTEGERS:
            return True
        mine = dtypes.of(target)
        is_probably_number = not operand.tensor_like and theirs == DEFAULT
        return may_promote(mine, theirs) and not (is_probably_number and mine in INTEGERS)

    def lines_of(self, statement: ast.stmt) -> tuple[int, int]:
        starts, last = self.code.line_starts, statement.end_lineno or statement.lineno
        return starts[statement.lineno - 1], starts[last] if last < len(starts) else len(self.code.text)

    def comment_after(self, statement: ast.stmt) -> str:
        """With the space before it."""
        comment = _TRAILING_COMMENT.match(self.code.text, self.code.end(statement))
        return comment[0] if comment else ""

    def shares_line(self, statement: ast.stmt) -> bool:
        return self.code.indent(statement) is None or bool(_SEMICOLON.match(self.code.text, self.code.end(statement)))

    def removal(self, statement: ast.stmt) -> Splice:
        """Deletes a statement that has its lines to itself. A comment at its end stays."""
        start, end = self.code.span(statement)
        comment = self.comment_after(statement)
        return Splice(start, end + comment.index("#"), "") if comment else Splice(*self.lines_of(statement), "")

    def before(self, statement: ast.stmt, lines: Iterable[str]) -> Splice:
        start, separator = self.code.start(statement), self.separator(statement)
        return Splice(start, start, "".join(line + separator for line in lines), order=-1)

    def after(self, statement: ast.stmt, lines: Iterable[str]) -> Splice:
        """New statements follow any comment at the end of this one's last line."""
        end, separator = self.code.end(statement), self.separator(statement)
        end += len(self.comment_after(statement)) * (separator != "; ")
        return Splice(end, end, "".join(separator + line for line in lines), order=-statement.col_offset)

    def separator(self, statement: ast.stmt) -> str:
        indent = self.code.indent(statement)
        return "; " if indent is None else self.code.newline(statement) + indent


def _position(node: ast.AST) -> tuple[int, int, int, int]:
    assert isinstance(node, ast.stmt | ast.expr)
    return node.lineno, node.col_offset, node.end_lineno or 0, node.end_col_offset or 0


def _any_between(ordered: list[int], low: int, high: int) -> bool:
    index = bisect_left(ordered, low)
    return index < len(ordered) and ordered[index] <= high


@dataclass(eq=False)
class Site:
    subject: Subject
    node: ast.stmt | ast.expr
    facts: Facts

    @property
    def code(self) -> Code:
        return self.subject.code

    @cached_property
    def statement(self) -> ast.stmt:
        return next(node for node in (self.node, *self.subject.ancestors(self.node)) if isinstance(node, ast.stmt))

    @property
    def stands_alone(self) -> bool:
        return isinstance(self.statement, ast.Expr) and self.statement.value is self.node

    @property
    def deserves_finding(self) -> bool:
        facts = self.facts
        scope = self.subject.scope_of(self.node)
        is_mutator = isinstance(scope, FUNCTIONS) and is_underscored(scope.name)
        return facts.likely_error or (
            (facts.recorded or bool(facts.suspects)) and not (facts.deliberate or facts.on_other or is_mutator)
        )

    @property
    def rewritable(self) -> bool:
        return not (self.facts.obstacles or self.facts.on_other or self.facts.deliberate)


def edit(
    sites: Sequence[Site],
    splices: Iterable[Splice],
    *doubts: str,
    uses_torch: bool = False,
    only_to_cure: bool = False,
    layer_flag: bool = False,
) -> Edit:
    """An edit that gives a new tensor to one reference, and so inherits the sites' doubts."""
    subject = sites[0].subject
    inherited = sorted(doubt for site in sites for doubt in site.facts.doubts)
    reasons = [*(doubt.text for doubt in inherited), *filter(None, doubts)]
    return Edit(
        subject.code.path,
        tuple(splices),
        "unknown" if reasons else "safe",
        doubt=reasons[0] if reasons else "",
        must_run=tuple(sorted({location for doubt in inherited for location in doubt.must_run})),
        imports=subject.names.torch[1] if uses_torch else (),
        only_to_cure=only_to_cure,
        layer_flag=layer_flag,
        stops_mutating=tuple(sorted({name for site in sites for name in site.facts.stops_mutating})),
    )


def in_step(options: Sequence[Sequence[Choice]]) -> list[list[Choice]]:
    """Everyone's first choice, then everyone's second, and so on. Whoever runs out keeps their last."""
    count = max(map(len, options)) if all(options) else 0
    return [[choices[min(index, len(choices) - 1)] for choices in options] for index in range(count)]


@dataclass(frozen=True)
class Rewrite:
    """What a rule offers for some sites: edits, best first, or why it has none."""

    sites: tuple[Site, ...]
    candidates: tuple[Edit, ...] = ()
    reason: str = ""


def proposal(rule: str, rewrite: Rewrite, cures: Sequence[Edit]) -> Proposal:
    sites = [site for site in rewrite.sites if site.deserves_finding]
    site = next((site for site in sites if site.facts.likely_error), sites[0])
    obstacles = sorted(text for member in rewrite.sites for text in member.facts.obstacles)
    reason = obstacles[0] if obstacles else rewrite.reason
    if site.facts.likely_error and not (rewrite.candidates or cures):
        reason += f"; {_advice(site.facts)}"
    return Proposal(
        rule,
        site.code.path,
        site.node.lineno,
        site.code.column(site.node),
        _message(site),
        likely_error=site.facts.likely_error,
        candidates=(*rewrite.candidates, *cures),
        static="unsafe" if obstacles else site.facts.static,
        reason=reason,
        deliberate=not any(member.facts.recorded for member in sites),
    )


def _advice(facts: Facts) -> str:
    if facts.on_leaf:
        return "if the write is wanted, put it under `torch.no_grad()`"
    if "views" in facts.forward_error:
        return "take the piece by slicing or `narrow`, which may be written to"
    return "give backward a copy of its own, with `.clone()` where the tensor is used"


def _message(site: Site) -> str:
    facts = site.facts
    holder = site.subject.parents[site.node] if facts.is_flag else site.node
    holder = site.subject.parents[holder] if isinstance(holder, ast.keyword) else holder
    shown = holder if isinstance(holder, ast.Call | ast.AugAssign) else site.statement
    text = "inplace=True" if isinstance(shown, FUNCTIONS) else " ".join(site.subject.text(shown).split())
    quote = f"`{text if len(text) <= _QUOTE_LIMIT else text[: _QUOTE_LIMIT - 4] + ' ...'}`"
    if facts.forward_error:
        return f"{quote} raises: it writes to {facts.forward_error}"
    if not facts.hazards:
        return f"{quote} is in place, but harmless"
    save = min(facts.hazards, key=lambda save: (save.location, save.operation, save.is_result))
    return f"{quote} overwrites {_describe(save, Location(site.code.path, site.node.lineno))} for backward"


def _describe(save: Save, write: Location) -> str:
    place = f"line {save.location.line}"
    place = place if save.location.path == write.path else f"{save.location.path.name}, {place}"
    return f"{'the result' if save.is_result else 'a tensor'} that {save.operation} ({place}) keeps"
