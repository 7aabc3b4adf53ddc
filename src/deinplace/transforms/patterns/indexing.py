"""A subscript of a tensor, part by part."""

from __future__ import annotations

import ast
import re
from collections.abc import Collection, Iterable
from typing import Literal, NamedTuple

from deinplace.analysis.facts import Kind
from deinplace.records.reasons import Reason, ReasonKind
from deinplace.syntax.spelling import last_name
from deinplace.torchfacts.promotion import BOOL
from deinplace.transforms.editing.sites import Site, Subject
from deinplace.transforms.patterns import operands
from deinplace.transforms.patterns.sizes import ScopeBindings
from deinplace.transforms.patterns.underscored import is_call, receiver_of

PartKind = Literal["all", "slice", "int", "tensor", "convertible", "other"]
_MASK_NAME = re.compile(r"mask|\bis_", re.IGNORECASE)


class Part(NamedTuple):
    kind: PartKind
    node: ast.expr
    dim: int
    """Negative after an ellipsis."""
    doubt: Reason | None = None
    is_mask: bool = False
    may_be_tuple: bool = False


class Indexed(NamedTuple):
    base: ast.expr
    parts: tuple[Part, ...]

    @property
    def selecting(self) -> list[Part]:
        return [part for part in self.parts if part.kind != "all"]

    @property
    def advanced(self) -> list[Part]:
        return [part for part in self.parts if part.kind in ("tensor", "convertible")]

    @property
    def doubt(self) -> Reason | None:
        return next((part.doubt for part in self.parts if part.doubt), None)


def parse(subject: Subject, node: ast.Subscript) -> Indexed:
    """Returns a subscript's base and parts. `x[i][j]` counts as `x[i, j]` where `i` is an integer."""
    items, base = _items(node), node.value
    while isinstance(base, ast.Subscript) and subject.value(base.value).may_be(Kind.TENSOR):
        if any(_part(subject, item, 0).kind != "int" for item in _items(base)):
            break
        items, base = _items(base) + items, base.value
    gap = next((n for n, item in enumerate(items) if isinstance(item, ast.Constant) and item.value is ...), len(items))
    dims = {n: n if n < gap else n - len(items) for n in range(len(items)) if n != gap}
    parts = [_part(subject, items[n], dim) for n, dim in dims.items()]
    if len(items) == 1 and parts and may_be_sequence(subject, parts[0]):
        parts = [parts[0]._replace(kind="other", may_be_tuple=True)]
    return Indexed(base, tuple(parts))


def may_be_sequence(subject: Subject, part: Part) -> bool:
    """Whether an index is a parameter that nothing shows to be a tensor. A caller may pass `[]` or `torch.where(m)`."""
    if part.kind != "convertible" or subject.value(part.node).may_be(Kind.TENSOR | Kind.LIST | Kind.ARRAY):
        return False
    return _is_callers_choice(subject, part.node)


def _is_callers_choice(subject: Subject, node: ast.expr) -> bool:
    """Whether an index is a parameter or a setting, which the function does not treat as a number."""
    bindings = ScopeBindings.around(subject, node)
    source = (isinstance(node, ast.Name) and bindings.only_value(node.id)) or node
    if not (isinstance(source, ast.Attribute) or getattr(source, "id", "") in bindings.parameters):
        return False
    spellings = {ast.unparse(node), ast.unparse(source)}
    operands = (child for child, parent in bindings.parents.items() if _takes_numbers(parent))
    return not any(isinstance(each, ast.Name | ast.Attribute) and ast.unparse(each) in spellings for each in operands)


def _takes_numbers(node: ast.AST) -> bool:
    return isinstance(node, ast.BinOp | ast.Slice | ast.AugAssign) or (isinstance(node, ast.Call) and is_range(node))


def _items(node: ast.Subscript) -> list[ast.expr]:
    return list(node.slice.elts) if isinstance(node.slice, ast.Tuple) else [node.slice]


def _part(subject: Subject, node: ast.expr, dim: int) -> Part:
    if isinstance(node, ast.Slice):
        return Part("slice" if node.lower or node.upper or node.step else "all", node, dim)
    value = subject.value(node)
    unsure = ReasonKind.OTHER_INDEX_KIND(subject.text(node))
    if isinstance(node, ast.Starred) or (isinstance(node, ast.Constant) and type(node.value) is not int):
        return Part("other", node, dim)
    if is_range(node):
        return Part("convertible", node, dim)
    if value.is_only(Kind.NUMBER):
        if value.is_presumed and _is_callers_choice(subject, node):
            return Part("other", node, dim)  # a default of 0 may give way to a list
        return Part("int", node, dim, unsure if value.is_presumed else None)
    if value.is_only(Kind.TENSOR):
        return Part("tensor", node, dim, is_mask=value.dtype == BOOL)
    if value.is_only(Kind.UNKNOWN | Kind.TENSOR) and (value.dtype == BOOL or _is_named_like_a_mask(subject, node)):
        return Part("tensor", node, dim, unsure, is_mask=True)
    if value.is_only(Kind.LIST | Kind.ARRAY | Kind.UNKNOWN | Kind.TENSOR):
        return Part("convertible", node, dim, unsure)
    return Part("other", node, dim)


def _is_named_like_a_mask(subject: Subject, node: ast.expr) -> bool:
    """Goes by the parameters and attributes that it comes from. A local's name says nothing."""
    parameters = ScopeBindings.around(subject, node).parameters
    parts = (part for origin in operands.origins_of(subject, node) for part in ast.walk(origin))
    names = (last_name(part) for part in parts if isinstance(part, ast.Attribute) or last_name(part) in parameters)
    return any(map(_MASK_NAME.search, names))


def is_range(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "range"


def may_be_int(subject: Subject, part: Part) -> bool:
    value = subject.value(part.node)
    if part.is_mask or is_range(part.node) or value.may_be(Kind.LIST | Kind.ARRAY):
        return False
    return bool(value.may_be(Kind.UNKNOWN) or value.may_be_scalar)


def as_integer(subject: Subject, indexed: Indexed, unsure: Part) -> Indexed | None:
    """Returns the subscript with an unknown index read as an integer, unless a caller may pass any kind."""
    if _is_callers_choice(subject, unsure.node) and not subject.value(unsure.node).may_be(Kind.TENSOR):
        return None
    integer = unsure._replace(kind="int", doubt=ReasonKind.INDEX_MAY_BE_NO_INTEGER(subject.text(unsure.node)))
    return indexed._replace(parts=tuple(integer if part is unsure else part for part in indexed.parts))


def renumbered(parts: Iterable[Part], dropped: Collection[Part]) -> list[Part]:
    """Returns the other parts, for a tensor that has lost the dimensions of `dropped`."""
    lost = [part.dim for part in dropped]
    return [
        part._replace(dim=part.dim - sum(0 <= dim < part.dim for dim in lost) + sum(part.dim < dim < 0 for dim in lost))
        for part in parts
        if part not in dropped
    ]


def spelled(subject: Subject, parts: Iterable[Part]) -> str:
    """Returns the brackets that apply the parts."""
    texts_by_dim = {part.dim: subject.text(part.node) for part in parts if part.kind != "all"}
    front = {dim: text for dim, text in texts_by_dim.items() if dim >= 0}
    back = {dim: text for dim, text in texts_by_dim.items() if dim < 0}
    texts = [front.get(dim, ":") for dim in range(max(front, default=-1) + 1)]
    texts += ["...", *(back.get(dim, ":") for dim in range(min(back), 0))] if back else []
    return f"[{', '.join(texts)}]" if texts else ""


def written_part(site: Site) -> ast.Subscript | None:
    """Returns the subscript, if the site writes to a part of a tensor."""
    node: ast.AST | None = site.node
    if isinstance(node, ast.AugAssign):
        node = node.target
    elif is_call(site) and site.stands_alone:
        node = receiver_of(site)
    elif site.facts.is_flag:
        return None
    return node if isinstance(node, ast.Subscript) and site.node in site.subject.facts.stored else None


def assigned_value(site: Site) -> ast.expr | None:
    """Returns `v`, of `x[i] = v` and of `x[i].copy_(v)`."""
    match site.statement:
        case ast.Assign(value=value) | ast.Expr(ast.Call(ast.Attribute(ast.Subscript(), "copy_"), [value], [])):
            return value
    return None


def overlaps_itself(site: Site, target: ast.Subscript, value: ast.expr | None) -> bool:
    """Whether the store may read entries that it has just written, as `x[:, 1:] = x[:, :-1]` does."""
    if not site.facts.source_overlaps:
        return False
    if not isinstance(value, ast.Subscript):
        return True
    mine, theirs = parse(site.subject, target), parse(site.subject, value)
    if ast.unparse(mine.base) != ast.unparse(theirs.base):
        return True
    match theirs.selecting:
        case [Part("tensor" | "convertible", _, 0), *rest] if _spelling(rest) == _spelling(mine.selecting):
            return False  # it reads a copy of some rows, or one row, which is written with itself
    others = {part.dim: part for part in theirs.selecting}
    pairs = [(part, others.get(part.dim)) for part in mine.selecting]
    aligned = len(others) == len(pairs) and all(other and part.kind == other.kind == "int" for part, other in pairs)
    return not aligned and not any(other and _apart(part.node, other.node) for part, other in pairs)


def _spelling(parts: Iterable[Part]) -> list[tuple[int, str]]:
    return [(part.dim, ast.dump(part.node)) for part in parts]


def _apart(first: ast.expr, second: ast.expr) -> bool:
    if not (isinstance(first, ast.Slice) and isinstance(second, ast.Slice)):
        return False
    borders = ((first.upper, second.lower), (second.upper, first.lower))
    return any(end and start and ast.dump(end) == ast.dump(start) for end, start in borders)
