"""Whether a stored value fits its slot as it is, and how to make it fit."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Literal, NamedTuple

from deinplace.analysis import dtypes, operators
from deinplace.analysis.definitions import last_name
from deinplace.analysis.values import (
    ARRAY,
    LONG,
    MIXED,
    NUMBER,
    OPAQUE,
    POSITIONS,
    PRESUMED,
    TENSOR,
    Constant,
    Value,
    join_all,
)
from deinplace.transforms.bindings import Bindings
from deinplace.transforms.sites import Site, Subject
from deinplace.transforms.syntax import VALUE

Fit = Literal["exact", "computed", "loose"]
MAY_BROADCAST = "the stored value may not have its slot's shape"


class Fitting(NamedTuple):
    """A template that turns a value into a tensor of its slot's shape."""

    template: str
    doubt: str = ""


def is_number(value: Value) -> bool:
    return is_presumed_number(value) and not value.traits & PRESUMED


def is_presumed_number(value: Value) -> bool:
    numeric = (item == NUMBER or (isinstance(item, Constant) and isinstance(item.value, bool)) for item in value.atoms)
    return bool(value.atoms) and not value.objects and all(numeric)


def needs_cast(subject: Subject, buffer: Value, value: Value) -> bool:
    mine, theirs = (LONG if dtype == POSITIONS else dtype for dtype in (dtypes.of(buffer), dtypes.of(value)))
    return subject.uses_autocast or mine != theirs or mine == MIXED


def fittings(site: Site, target: ast.Subscript, node: ast.expr | None, slot: str, base: str) -> list[Fitting]:
    """The ways to give a value the shape of `slot`, best first. It has no node if it was unpacked."""
    torch = site.subject.names.torch[0]
    value = stored_value(site)
    if is_number(value):
        is_zero = isinstance(node, ast.Constant) and node.value == 0
        return [Fitting(f"{torch}.zeros_like({slot})" if is_zero else f"{torch}.full_like({slot}, {VALUE})")]
    if is_presumed_number(value):
        return [Fitting(f"{torch}.fill({slot}, {VALUE})")]
    fits = fit(site, target, node)
    if fits == "exact":
        return [Fitting(VALUE)]
    converted = f"{torch}.as_tensor({VALUE}, dtype={base}.dtype, device={base}.device)"
    tensor = VALUE if is_tensor(site, node) else converted
    templates = [tensor, f"{tensor}.expand_as({slot})", f"{tensor}.reshape_as({slot})"]
    return [Fitting(template, MAY_BROADCAST) for template in templates[fits == "loose" or tensor != VALUE :]]


def is_tensor(site: Site, node: ast.expr | None) -> bool:
    """Whether a stored value cannot be a plain number, which a caller may pass where a test run passed a tensor."""
    subject, value = site.subject, stored_value(site)
    if value.atoms or not value.objects or value.has(ARRAY):
        return False
    if node is None or not value.has(OPAQUE):
        return True
    bindings = Bindings.around(subject, node)
    origins = [origin for leaf in leaves(subject, node) for origin in _origins(subject, bindings, leaf, set())]
    used = subject.names_in_scope(node)
    return any(
        isinstance(origin, ast.Call)
        or subject.value(origin).has(TENSOR)
        or (isinstance(origin, ast.Subscript) and subject.value(origin).tensor_like)
        or used.is_used_as_tensor(getattr(origin, "id", ""))
        for origin in origins
    )


def stored_value(site: Site) -> Value:
    return join_all(site.subject.ledger.stored.get(site.node, ()))


def has_slots_rank(site: Site, target: ast.Subscript, node: ast.expr | None) -> bool:
    """Whether the value is made of numbers and of tensors that are indexed as the target is."""
    return node is not None and all(
        is_presumed_number(site.subject.value(leaf)) or _same_index(leaf, target) for leaf in leaves(site.subject, node)
    )


def fit(site: Site, target: ast.Subscript, node: ast.expr | None) -> Fit:
    """`loose` values come straight from the caller, who may rely on broadcasting where a test run did not."""
    subject = site.subject
    if node is None:
        return "computed"
    operands = [leaf for leaf in leaves(subject, node) if not is_presumed_number(subject.value(leaf))]
    if operands and all(ast.dump(leaf) == ast.dump(target).replace("Store()", "Load()") for leaf in operands):
        return "exact"
    bindings = Bindings.around(subject, target)
    allocation = bindings.only_value(target.value.id) if isinstance(target.value, ast.Name) else None
    models = set(_shape_models(bindings, allocation)) if allocation else set()
    origins = [origin for leaf in operands for origin in _origins(subject, bindings, leaf, set())]
    given = [origin for origin in origins if _is_given(bindings, origin)]
    tied = any(isinstance(origin, ast.Name) and origin.id in models for origin in given)
    return "loose" if len(given) == len(origins) and not tied else "computed"


def shape_source(subject: Subject, node: ast.expr) -> str | None:
    """The one tensor whose shape an expression has, through elementwise operations and `*_like`."""
    bindings = Bindings.around(subject, node)
    operands = (leaf for leaf in leaves(subject, node) if not is_presumed_number(subject.value(leaf)))
    origins = [origin for leaf in operands for origin in _origins(subject, bindings, leaf, set())]
    names = {origin.id if isinstance(origin, ast.Name) else None for origin in origins}
    name = names.pop() if len(names) == 1 else None
    return name if name and not bindings.stores.get(name) else None


def _same_index(leaf: ast.expr, target: ast.Subscript) -> bool:
    return isinstance(leaf, ast.Subscript) and ast.dump(leaf.slice) == ast.dump(target.slice)


def leaves(subject: Subject, root: ast.expr) -> Iterator[ast.expr]:
    """The operands of an elementwise expression."""
    pending = [root]
    while pending:
        match node := pending.pop():
            case ast.BinOp(left, op, right) if not isinstance(op, ast.MatMult):
                pending += left, right
            case ast.Compare(left, comparators=others):
                pending += left, *others
            case ast.UnaryOp(operand=operand):
                pending.append(operand)
            case ast.Call() if (operands := _elementwise_operands(subject, node)) is not None:
                pending += operands
            case _:
                yield node


def _elementwise_operands(subject: Subject, call: ast.Call) -> list[ast.expr] | None:
    given = [*call.args, *(keyword.value for keyword in call.keywords if keyword.arg not in ("dtype", "device"))]
    if dotted := subject.names.dotted(call.func):
        operator = operators.function(dotted)
    elif isinstance(call.func, ast.Attribute) and subject.value(call.func.value).tensor_like:
        operator, given = operators.method(call.func.attr), [call.func.value, *given]
    else:
        return None
    return given if operator and operator.elementwise and not operator.name.endswith("_as") else None


def _origins(subject: Subject, bindings: Bindings, leaf: ast.expr, seen: set[str]) -> Iterator[ast.expr]:
    """The tensors that a leaf is an elementwise function of, looking through variables."""
    values = bindings.values(leaf.id) if isinstance(leaf, ast.Name) else []
    if (
        not isinstance(leaf, ast.Name)
        or leaf.id in bindings.parameters
        or not 0 < len(values) == len(bindings.stores[leaf.id])
    ):
        yield leaf
    if isinstance(leaf, ast.Name) and leaf.id not in seen:
        seen.add(leaf.id)
        for inner in (inner for value in values for inner in leaves(subject, value)):
            if not is_presumed_number(subject.value(inner)):
                yield from _origins(subject, bindings, inner, seen)


def _is_given(bindings: Bindings, origin: ast.expr) -> bool:
    return isinstance(origin, ast.Attribute) or (isinstance(origin, ast.Name) and origin.id in bindings.parameters)


def _shape_models(bindings: Bindings, allocation: ast.expr) -> Iterator[str]:
    """The tensors whose whole shape an allocation uses."""
    for node in ast.walk(allocation):
        if isinstance(node, ast.Starred | ast.Call):
            inner = node.value if isinstance(node, ast.Starred) else node.args[0] if node.args else node
            if isinstance(node, ast.Starred) or last_name(node).endswith("_like"):
                yield from (part.id for part in ast.walk(inner) if isinstance(part, ast.Name))
        elif isinstance(node, ast.Name) and (size := bindings.unpacked_size(node.id)):
            yield size[0].id
    if vector := _only_sized_by(bindings, allocation):
        yield vector


def _only_sized_by(bindings: Bindings, allocation: ast.expr) -> str | None:
    """`x`, for an allocation whose one variable size is `len(x)`."""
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
