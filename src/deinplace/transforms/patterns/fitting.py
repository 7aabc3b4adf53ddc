"""Whether a stored value fits its slot as it is, and how to make it fit."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from deinplace.analysis.facts import ExprFacts, Kind
from deinplace.records.reasons import Reason, ReasonKind
from deinplace.symbols.bindings import bindings_in
from deinplace.syntax.spelling import last_name, names_in
from deinplace.torchfacts import operators
from deinplace.transforms.cst.template import VALUE
from deinplace.transforms.editing.sites import Site, Subject
from deinplace.transforms.patterns import casts
from deinplace.transforms.patterns.determined import is_determined
from deinplace.transforms.patterns.operands import (
    has_no_dimensions,
    is_scalar,
    leaves,
    origins_of,
    possible_origins,
)
from deinplace.transforms.patterns.sizes import ScopeBindings

Fit = Literal["exact", "computed", "loose"]
MAY_BROADCAST = ReasonKind.MAY_BROADCAST()
SQUEEZED = f"{VALUE}.reshape(())"
_CONDITIONAL = (ast.If, ast.IfExp, ast.BoolOp, ast.Try, ast.Match)


class Fitting(NamedTuple):
    """A template that turns a value into a tensor of its slot's shape."""

    template: str
    doubt: Reason | None = None
    keeps_layout: bool = True


def fittings(site: Site, target: ast.Subscript, node: ast.expr | None, slot: str, base: str) -> list[Fitting]:
    """Returns the ways to give a value the shape of `slot`, best first. It has no node if it was unpacked."""
    torch = site.subject.names.torch[0]
    value = stored_value(site)
    converted = f"{torch}.as_tensor({VALUE}, dtype={base}.dtype, device={base}.device)"
    if value.is_presumed_number and not (value.is_number and casts.fills_with(site.subject, target.value, node)):
        return [Fitting(f"{f'{base}.new_full((), {VALUE})' if value.is_number else converted}.expand_as({slot})")]
    if value.is_number:
        is_zero = isinstance(node, ast.Constant) and node.value == 0
        return [Fitting(f"{torch}.zeros_like({slot})" if is_zero else f"{torch}.full_like({slot}, {VALUE})")]
    fits = fit(site, target, node, trusts_sizes=False)
    if fits == "exact":
        return [Fitting(VALUE)]
    tensor = VALUE if is_tensor(site, node) else converted
    # A store also takes a batch of one, which `expand_as` alone would refuse.
    templates = [tensor, f"{tensor}.expand_as({slot})"] if fits == "computed" and tensor == VALUE else []
    templates.append(f"{tensor}.squeeze(0).expand_as({slot})")
    if tensor == VALUE and node and has_no_dimensions(site.subject, target):
        # A store drops the dimension of a one-element parameter, whether or not a test run passed one.
        templates = [VALUE] * is_scalar(site.subject, node) + [SQUEEZED]
    return [Fitting(template, MAY_BROADCAST) for template in templates]


def is_tensor(site: Site, node: ast.expr | None) -> bool:
    """Whether a stored value cannot be a plain number, which a caller may pass where a test run passed a tensor."""
    subject, value = site.subject, stored_value(site)
    if node and any(map(_is_sliced, leaves(subject, node))):
        return True
    if node and all(_is_python_sum(origin) for origin in origins_of(subject, node) or [node]):
        return False
    if value.may_be(Kind.PLAIN) or not value.may_be(Kind.OBJECT) or value.may_be(Kind.ARRAY):
        return False
    if node is None or not value.may_be(Kind.UNKNOWN):
        return True
    used = subject.names_in_scope(node)
    return any(
        isinstance(origin, ast.Call)
        or subject.value(origin).may_be(Kind.TENSOR)
        or (isinstance(origin, ast.Subscript) and subject.value(origin).tensor_like)
        or used.is_used_as_tensor(getattr(origin, "id", ""))
        or _is_no_number(subject, origin)
        for origin in origins_of(subject, node)
    )


def _is_python_sum(node: ast.expr) -> bool:
    """Whether it is the builtin `sum`, which makes the number 0 of no tensors."""
    return isinstance(node, ast.Call) and getattr(node.func, "id", "") == "sum" and len(node.args) == 1


def _is_sliced(node: ast.expr) -> bool:
    indices = getattr(node.slice, "elts", [node.slice]) if isinstance(node, ast.Subscript) else ()
    return any(isinstance(index, ast.Slice) for index in indices)


def _is_no_number(subject: Subject, node: ast.expr) -> bool:
    """Whether the function always asks for its shape or a part of it. A store takes nothing but tensors and numbers."""
    bindings, name = ScopeBindings.around(subject, node), getattr(node, "id", "")
    if name not in bindings.parameters or bindings.stores.get(name):
        return False
    for load in bindings.loads[name]:
        match subject.parents[load]:
            case ast.Attribute(whole, "shape" | "device") | ast.Subscript(whole) | ast.Call(ast.Name("len"), [whole]):
                if whole is load and not any(isinstance(outer, _CONDITIONAL) for outer in subject.ancestors(load)):
                    return True
    return False


def stored_value(site: Site) -> ExprFacts:
    return site.subject.facts.stored.get(site.node) or site.subject.value()


def has_slots_rank(site: Site, target: ast.Subscript, node: ast.expr | None) -> bool:
    """Whether the value is made of numbers and of tensors that are indexed as the target is."""
    return node is not None and all(
        _same_index(leaf, target) for leaf in leaves(site.subject, node) if site.subject.value(leaf).may_have_a_shape
    )


def fit(site: Site, target: ast.Subscript, node: ast.expr | None, *, trusts_sizes: bool = True) -> Fit:
    """Returns how surely a value has its slot's shape. A `loose` one may broadcast where no run has shown it.

    With `trusts_sizes`, an argument from which the buffer has its sizes is taken to fit.
    """
    subject = site.subject
    if node is None:
        whole = getattr(site.statement, "value", None)
        return "computed" if whole and is_determined(subject, whole) else "loose"
    operands = [leaf for leaf in leaves(subject, node) if subject.value(leaf).may_have_a_shape]
    if operands and all(ast.dump(leaf) == ast.dump(target).replace("Store()", "Load()") for leaf in operands):
        return "exact"
    bindings = ScopeBindings.around(subject, target)
    allocation = bindings.only_value(target.value.id) if isinstance(target.value, ast.Name) else None
    models = set(_shape_models(bindings, allocation)) if allocation and trusts_sizes else set()
    origins = origins_of(subject, node)
    given = [origin for origin in origins if _is_given(bindings, origin)]
    if not is_determined(subject, node) or any(_is_indexed_by_caller(subject, bindings, origin) for origin in origins):
        return "loose"
    behind, owed = _arguments_behind(bindings, node), _arguments_behind(bindings, target.value)
    factors = {_parameter_behind(bindings, origin) for origin in possible_origins(subject, node)} - {None}
    if (behind and behind.isdisjoint(owed)) or factors - owed:  # it may have a batch of one
        return "loose"
    tied = any(isinstance(origin, ast.Name) and origin.id in models for origin in given)
    return "loose" if len(given) == len(origins) and not tied else "computed"


def _arguments_behind(bindings: ScopeBindings, root: ast.expr) -> set[str]:
    """Returns the arguments, other than numbers, from which an expression has its values or its sizes."""
    found, seen, pending = set(), set(), [root]
    while pending:
        for node in ast.walk(pending.pop()):
            if isinstance(node, ast.Name) and node.id not in seen:
                seen.add(node.id)
                found |= set() if bindings.subject.value(node).is_presumed_number else {node.id}
                statements = map(bindings.subject.statement_of, bindings.stores.get(node.id, ()))
                pending += filter(
                    None, (value or source for each in statements for _, value, source in bindings_in(each))
                )
    return (found & bindings.parameters) - {"self"}


def _is_indexed_by_caller(subject: Subject, bindings: ScopeBindings, origin: ast.expr) -> bool:
    """Whether a parameter indexes it. A caller may pass an integer, which drops a dimension, or a tensor."""
    indices = getattr(origin.slice, "elts", [origin.slice]) if isinstance(origin, ast.Subscript) else ()
    return any(
        getattr(index, "id", "") in bindings.parameters and subject.value(index).may_be(Kind.OBJECT)
        for index in indices
    )


def _same_index(leaf: ast.expr, target: ast.Subscript) -> bool:
    return isinstance(leaf, ast.Subscript) and ast.dump(leaf.slice) == ast.dump(target.slice)


def is_shaped_by_caller(site: Site, node: ast.expr, allocation: ast.expr, row_sizes: Sequence[ast.expr]) -> bool:
    """Whether a value is elementwise in an argument from which its buffer's rows do not have their shape."""
    bindings = ScopeBindings.around(site.subject, node)
    origins = [_without_elementwise_methods(origin) for origin in origins_of(site.subject, node)]
    sizing = [_names_behind(bindings, size) for size in row_sizes if not isinstance(size, ast.Constant)]
    models = {*_shape_models(bindings, allocation), *(set.intersection(*sizing) if sizing else ())}
    sources = {_parameter_behind(bindings, origin) for origin in origins} - {None}
    return bool(sources - models) and not any(isinstance(origin, ast.Call) for origin in origins)


def _without_elementwise_methods(node: ast.expr) -> ast.expr:
    while isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        if not ((operator := operators.method(node.func.attr)) and operator.elementwise):
            break
        node = node.func.value
    return node


def _names_behind(bindings: ScopeBindings, size: ast.expr) -> set[str]:
    return {name for each in (size, *bindings.values(getattr(size, "id", ""))) for name in names_in(each)}


def _parameter_behind(bindings: ScopeBindings, origin: ast.expr) -> str | None:
    """Returns the parameter that an operand is, or is a part of."""
    while isinstance(origin, ast.Subscript):
        origin = origin.value
    return origin.id if isinstance(origin, ast.Name) and origin.id in bindings.parameters - {"self"} else None


def _is_given(bindings: ScopeBindings, origin: ast.expr) -> bool:
    return isinstance(origin, ast.Attribute) or (isinstance(origin, ast.Name) and origin.id in bindings.parameters)


def _shape_models(bindings: ScopeBindings, allocation: ast.expr) -> Iterator[str]:
    """Yields the tensors whose whole shape an allocation uses."""
    for node in ast.walk(allocation):
        if isinstance(node, ast.Starred | ast.Call):
            inner = node.value if isinstance(node, ast.Starred) else node.args[0] if node.args else node
            if isinstance(node, ast.Starred) or last_name(node).endswith("_like"):
                yield from names_in(inner)
        elif isinstance(node, ast.Name) and (size := bindings.unpacked_size(node.id)):
            yield size[0].id
    if vector := _only_sized_by(bindings, allocation):
        yield vector


def _only_sized_by(bindings: ScopeBindings, allocation: ast.expr) -> str | None:
    """Returns `x`, for an allocation whose one variable size is `len(x)`."""
    call = next(
        (
            node
            for node in ast.walk(allocation)
            if last_name(node) in ("zeros", "ones", "empty", "new_zeros", "repeat") and isinstance(node, ast.Call)
        ),
        None,
    )
    sizes = [size for given in (call.args if call else ()) for size in getattr(given, "elts", [given])]
    terms = {term for size in sizes if not isinstance(size, ast.Starred) for term in bindings.sum(size) if term}
    name, _, dim = terms.pop().partition("@") if len(terms) == 1 else ("", "", "")
    return name if dim.endswith("#0") else None
