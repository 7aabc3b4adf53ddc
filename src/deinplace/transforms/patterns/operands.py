"""What an expression is made of, and what that shows about its shape."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from deinplace.analysis.facts import Kind
from deinplace.syntax.spelling import last_name, names_in
from deinplace.torchfacts import operators
from deinplace.torchfacts.writes import RESHAPING
from deinplace.transforms.editing.sites import Site, Subject
from deinplace.transforms.patterns.allocations import rank
from deinplace.transforms.patterns.sizes import ScopeBindings

REDUCTIONS = frozenset({"sum", "mean", "prod", "norm", "std", "var", "max", "min"})


def leaves(subject: Subject, root: ast.expr) -> Iterator[ast.expr]:
    """Yields the operands of an elementwise expression."""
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
    if operator and operator.name in ("to", "type"):  # another tensor only lends it a dtype
        return given[:1]
    return given if operator and operator.elementwise and not operator.name.endswith("_as") else None


def origins_of(subject: Subject, node: ast.expr) -> list[ast.expr]:
    """Returns the tensors that an expression is an elementwise function of, looking through variables."""
    return [origin for origin in possible_origins(subject, node) if not subject.value(origin).is_presumed_number]


def possible_origins(subject: Subject, node: ast.expr) -> list[ast.expr]:
    """Returns those tensors, and the numbers in whose place a caller may pass one."""
    bindings = ScopeBindings.around(subject, node)
    return [origin for leaf in leaves(subject, node) for origin in _origins(subject, bindings, leaf, set())]


def _origins(subject: Subject, bindings: ScopeBindings, leaf: ast.expr, seen: set[str]) -> Iterator[ast.expr]:
    if not subject.value(leaf).may_have_a_shape:
        return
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
            yield from _origins(subject, bindings, inner, seen)


def shape_source(subject: Subject, node: ast.expr) -> str | None:
    """Returns the one tensor whose shape an expression has, through elementwise operations and `*_like`."""
    bindings = ScopeBindings.around(subject, node)
    names = {origin.id if isinstance(origin, ast.Name) else None for origin in origins_of(subject, node)}
    name = names.pop() if len(names) == 1 else None
    return name if name and not bindings.stores.get(name) else None


def is_made_of(site: Site, node: ast.expr, tensor: str) -> bool:
    """Whether an expression at a write is elementwise in a tensor, itself or through the variables just before it."""
    subject, block = site.subject, site.subject.block_of(site.statement)
    pending = {subject.text(leaf) for leaf in leaves(subject, node)}
    for statement in reversed(block[: block.index(site.statement)]):
        if tensor in pending or not tensor.isidentifier():
            break
        bound = names_in(statement, ast.Store)
        if tensor in bound or any(last_name(each) in RESHAPING for each in ast.walk(statement)):
            return False
        match statement:
            case ast.Assign([ast.Name(name)], value) if name in pending:
                pending = pending - {name} | {subject.text(leaf) for leaf in leaves(subject, value)}
            case _:
                pending -= bound
    return tensor in pending


def is_literal(node: ast.expr) -> bool:
    """Whether it is a number, or arithmetic on numbers."""
    parts = [part for part in ast.walk(node) if isinstance(part, ast.expr)]
    numbers = (type(part.value) in (int, float) for part in parts if isinstance(part, ast.Constant))
    return all(isinstance(part, ast.Constant | ast.UnaryOp | ast.BinOp) for part in parts) and all(numbers)


def has_no_dimensions(subject: Subject, node: ast.expr) -> bool:
    """Whether it gives an integer for each dimension of a buffer."""
    indices: list[ast.expr] = []
    while isinstance(node, ast.Subscript):
        indices += node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        node = node.value
    return all(subject.value(index).plain_kinds == Kind.NUMBER for index in indices) and rank(subject, node) == len(
        indices
    )


def is_scalar(subject: Subject, node: ast.expr) -> bool:
    """Whether it is made only of numbers, single entries and full reductions."""
    origins = possible_origins(subject, node)
    return all(_is_reduced(subject, origin) or has_no_dimensions(subject, origin) for origin in origins)


def is_matrix(subject: Subject, node: ast.expr) -> bool:
    """Whether it is allocated with two dimensions, or is elementwise in a product that is written for matrices."""
    tensors = [origin for origin in origins_of(subject, node) if subject.value(origin).tensor_like]
    return rank(subject, node) == 2 or (bool(tensors) and all(map(_is_matrix_product, tensors)))


def _is_matrix_product(node: ast.expr) -> bool:
    match node:
        case ast.BinOp(left, ast.MatMult(), right):
            return last_name(left) in ("T", "t") or last_name(right) in ("T", "t")
        case ast.Call(args=factors) if last_name(node) == "matmul":
            return any(last_name(factor) in ("T", "t") for factor in factors)
    return isinstance(node, ast.Call) and last_name(node) in ("mm", "outer", "eye", "cov", "corrcoef")


def _is_reduced(subject: Subject, node: ast.expr) -> bool:
    if not isinstance(node, ast.Call) or node.keywords:
        return False
    name, is_function = last_name(node), (subject.names.dotted(node.func) or "").startswith("torch.")
    is_loss = is_function and name.endswith(("_loss", "_entropy")) and len(node.args) == 2
    return is_loss or name == "dot" or (name in (*REDUCTIONS, "trace") and len(node.args) == is_function)
