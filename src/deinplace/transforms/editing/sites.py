"""A judged write in its place in the source, and the edits made from it."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import TypeVar

from deinplace.analysis.facts import ExprFacts, FileFacts, SiteFacts
from deinplace.records.reasons import Doubt, Reason, ReasonKind
from deinplace.records.verdicts import DoubtKind
from deinplace.symbols.scopes import Scope
from deinplace.syntax.code import Code, Positioned
from deinplace.syntax.layout import FUNCTIONS, Layout
from deinplace.syntax.spelling import is_self, last_name, names_in
from deinplace.syntax.trees import SCOPES, children, position_of, statements, touches, walk
from deinplace.torchfacts import operators
from deinplace.torchfacts.writes import is_underscored
from deinplace.transforms.editing.edits import Change, Edit

Choice = TypeVar("Choice")
_PURE_BUILTINS = frozenset({"len", "min", "max", "int", "float", "abs", "range", "list", "tuple", "slice"})
_GENERAL_ERRORS = frozenset({"RuntimeError", "Exception", "BaseException"})
_RANDOM = re.compile(r"rand|dropout|multinomial|bernoulli|normal$|poisson|gumbel|rrelu")


class Subject(Layout):
    """The file that is being rewritten."""

    def __init__(self, facts: FileFacts) -> None:
        super().__init__(facts.module.code)
        self.facts, self.module, self.habits, self.names = facts, facts.module, facts.habits, facts.module.names
        self.whole = Layout(self.code)
        self._values: dict[tuple[ast.AST, ...], ExprFacts] = {}
        self.parents = {}  # unlike those of `whole`, only of the definitions that hold a write
        lines = sorted(getattr(node, "lineno", 0) for node, site in facts.sites.items() if site.on_tensor)
        tops = self.code.tree.body
        written = {top for top in tops if touches(top, lines)}
        is_script = not all(isinstance(top, SCOPES) for top in written)
        for top in tops:
            self.parents[top] = self.code.tree
            if top in written or (is_script and not isinstance(top, SCOPES)):
                nodes: list[ast.AST] = [top]
                for node in nodes:
                    nodes += (inner := children(node))
                    self.parents.update(dict.fromkeys(inner, node))
        known = [(node, site) for node, site in facts.sites.items() if site.on_tensor and node in self.parents]
        self.sites = {
            node: Site(self, node, site)
            for node, site in sorted(known, key=lambda pair: position_of(pair[0]))
            if isinstance(node, ast.stmt | ast.expr)
        }

    @cached_property
    def scopes_with_unlisted_writes(self) -> set[ast.AST]:
        """The functions that write to something of unknown type, or to a tensor that needs no gradient so far."""
        known = ((node, facts) for node, facts in self.facts.sites.items() if node in self.parents)
        unlisted = (
            node for node, facts in known if not (facts.on_tensor and facts.needs_finding) and not facts.on_other
        )
        return {self.scope_of(node) for node in unlisted if not self.facts.sites[node].deliberate}

    @cached_property
    def sites_by_statement(self) -> dict[ast.stmt, list[Site]]:
        found: dict[ast.stmt, list[Site]] = {}
        for site in self.sites.values():
            found.setdefault(site.statement, []).append(site)
        return found

    def names_in_scope(self, node: ast.AST) -> Scope:
        scope = self.scope_of(node)
        return self.module.scope if isinstance(scope, ast.Module) else self.module.function(scope).scope

    def text(self, node: Positioned) -> str:
        """Returns a node's source, on one line if it is an expression, so that it can stand anywhere."""
        is_wrapped = isinstance(node, ast.expr | ast.keyword) and node.lineno != node.end_lineno
        return ast.unparse(node) if is_wrapped else self.code.segment(node)

    def value(self, *nodes: ast.AST) -> ExprFacts:
        """Returns what an expression, or any of several, may be."""
        if nodes not in self._values:
            self._values[nodes] = self.facts.of(nodes)
        return self._values[nodes]

    def top_level_name(self, node: ast.AST) -> str:
        """Returns the name of the outermost function or class around a node, if there is one."""
        top = next(outer for outer in (node, *self.ancestors(node)) if self.parents[outer] is self.code.tree)
        return getattr(top, "name", "")

    def new_name(self, near: ast.AST, *wishes: str, taken: Iterable[str] = ()) -> str:
        return self.names.unused(*wishes, within=" ".join(_identifiers(self.scope_of(near))), taken=taken)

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


@lru_cache(maxsize=4)
def _stored_as_data(scope: ast.AST) -> set[str]:
    given = filter(None, map(_given_to_data, statements(getattr(scope, "body", ()))))
    return {name for value in given for name in names_in(value)}


def _given_to_data(statement: ast.AST) -> ast.expr | None:
    """Returns `y`, of `x.data = y` and of `x.data.copy_(y)`."""
    match statement:
        case ast.Assign([ast.Attribute(attr="data")], value):
            return value
        case ast.Expr(ast.Call(ast.Attribute(ast.Attribute(attr="data"), "copy_"), [value])):
            return value
    return None


def _identifiers(root: ast.AST) -> Iterator[str]:
    for node in walk(root):
        for field in ("id", "arg", "name", "asname", "rest"):
            if isinstance(name := getattr(node, field, None), str):
                yield name
        if isinstance(node, ast.Global | ast.Nonlocal):
            yield from node.names


@dataclass(eq=False)
class Site:
    """A write: its node, its facts, and in `subject` the file around it."""

    subject: Subject
    node: ast.stmt | ast.expr
    facts: SiteFacts

    @property
    def code(self) -> Code:
        return self.subject.code

    @cached_property
    def statement(self) -> ast.stmt:
        return self.subject.statement_of(self.node)

    @property
    def stands_alone(self) -> bool:
        """Whether it is a whole statement, so that its result is thrown away."""
        return isinstance(self.statement, ast.Expr) and self.statement.value is self.node

    @property
    def deserves_finding(self) -> bool:
        facts = self.facts
        scope = self.subject.scope_of(self.node)
        is_mutator = isinstance(scope, FUNCTIONS) and is_underscored(scope.name)
        is_unrecorded = is_mutator or self._is_on_indices or self._leaves_the_graph
        is_wanted = facts.likely_error or (facts.needs_finding and not is_unrecorded)
        return is_wanted and not facts.is_beside_the_point

    @property
    def _is_on_indices(self) -> bool:
        """Whether its function also uses the target as only integers or a mask can be used."""
        target = getattr(self.node, "target", self.node)
        while isinstance(target, ast.Subscript | ast.Call | ast.Attribute) and not is_self(
            getattr(target, "value", target)
        ):
            target = target.func if isinstance(target, ast.Call) else target.value
        scope = self.subject.names_in_scope(self.node)
        is_index = isinstance(target, ast.Name) and target.id in scope.indices - scope.floating
        is_direct = not isinstance(self.node, ast.Call) or self.stands_alone
        return is_index and is_direct and not (self.facts.is_flag or self.facts.suspects)

    @property
    def _leaves_the_graph(self) -> bool:
        """Whether it detaches its tensor, or that tensor goes into some `.data`."""
        if self.facts.may_raise or self.facts.is_flag:
            return False
        target = getattr(self.node, "target", None)
        is_stored = isinstance(target, ast.Name) and target.id in _stored_as_data(self.subject.scope_of(self.node))
        return is_stored or last_name(self.node) == "detach_" or bool(_given_to_data(self.statement))

    @property
    def has_fallback(self) -> bool:
        """Whether a handler does its work anew if it raises. A functional form takes more shapes and dtypes."""
        attempt = self.subject.parents[self.statement]
        handlers = getattr(attempt, "handlers", ()) if self.statement in getattr(attempt, "body", ()) else ()
        catching = (each for each in handlers if not each.type or _GENERAL_ERRORS & {*_identifiers(each.type)})
        redone = (node for each in catching for node in statements(each.body) if not isinstance(node, ast.Raise))
        return any({*_identifiers(node)} & {*_identifiers(self.statement)} for node in redone)

    @property
    def rewritable(self) -> bool:
        """Whether nothing is known to see the write other than through the reference that it goes by."""
        return not (self.facts.obstacles or self.facts.on_other or self.facts.deliberate)


def edit(
    sites: Sequence[Site],
    changes: Iterable[Change],
    *doubts: Reason | Doubt | None,
    uses_torch: bool = False,
    only_to_cure: bool = False,
    is_heavy: bool = False,
    layer_flag: bool = False,
) -> Edit:
    """Builds an edit that gives a new tensor to one reference, and so inherits the sites' doubts.

    A doubt that is given as a bare reason is about the form of the new tensor.
    """
    subject = sites[0].subject
    own = [Doubt(doubt, DoubtKind.FORM) if isinstance(doubt, Reason) else doubt for doubt in doubts if doubt]
    plain = Edit(
        subject.code.path,
        tuple(changes),
        "safe",
        imports=subject.names.torch[1] if uses_torch else (),
        only_to_cure=only_to_cure,
        is_heavy=is_heavy,
        layer_flag=layer_flag,
        stops_mutating=tuple(sorted({name for site in sites for name in site.facts.stops_mutating})),
    )
    own += (Doubt(ReasonKind.HAS_FALLBACK()) for site in sites if site.has_fallback)
    unordered = (doubt for site in sites for doubt in site.facts.doubts)
    inherited = sorted(unordered, key=lambda doubt: doubt.reason.sentence(plain.path))
    return doubted(plain, *inherited, *own)


def doubted(plain: Edit, *doubts: Doubt) -> Edit:
    """Returns the edit as `unknown`, if there is any doubt."""
    if not doubts:
        return plain
    return replace(
        plain,
        static="unknown",
        doubt=next((doubt for doubt in doubts if doubt.kind is DoubtKind.UNTESTABLE), doubts[0]).reason,
        doubt_kinds=frozenset(doubt.kind for doubt in doubts),
        must_run=tuple(sorted({location for doubt in doubts for location in doubt.must_run})),
    )


def together(edits: Sequence[Edit]) -> Edit:
    """Returns one edit with the changes of several, and all their doubts and costs."""
    doubts = (Doubt(each.doubt, kind, each.must_run) for each in edits if each.doubt for kind in each.doubt_kinds)
    plain = Edit(
        edits[0].path,
        tuple(change for each in edits for change in each.changes),
        "safe",
        imports=tuple({statement for each in edits for statement in each.imports}),
        only_to_cure=any(each.only_to_cure for each in edits),
        is_heavy=any(each.is_heavy for each in edits),
        stops_mutating=tuple(sorted({name for each in edits for name in each.stops_mutating})),
    )
    return doubted(plain, *doubts)


def zip_repeating_last(options: Sequence[Sequence[Choice]]) -> list[list[Choice]]:
    """Zips the lists, and pads a shorter one with its last item."""
    count = max(map(len, options)) if all(options) else 0
    return [[choices[min(index, len(choices) - 1)] for choices in options] for index in range(count)]


@dataclass(frozen=True)
class Rewrite:
    """What a rule offers for some sites: edits, best first, or why it has none."""

    sites: tuple[Site, ...]
    candidates: tuple[Edit, ...] = ()
    reason: Reason | None = None
