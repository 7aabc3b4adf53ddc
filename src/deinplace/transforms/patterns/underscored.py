"""Calls such as `x.add_(y)`, and their out-of-place forms."""

from __future__ import annotations

import ast
from typing import NamedTuple

from deinplace.records.reasons import Reason, ReasonKind
from deinplace.syntax.spelling import last_name
from deinplace.torchfacts import operators
from deinplace.torchfacts.operators import Operator
from deinplace.torchfacts.promotion import EXACT, MIXED
from deinplace.torchfacts.writes import is_underscored, links
from deinplace.transforms.cst.template import VALUE
from deinplace.transforms.editing.changes import renamed, replaced
from deinplace.transforms.editing.edits import Change
from deinplace.transforms.editing.sites import Site
from deinplace.transforms.patterns import casts, operands

_COMPARISONS = frozenset({"eq_", "ne_", "lt_", "le_", "gt_", "ge_"})


class Functional(NamedTuple):
    """The changes that make a call, or a chain of them, compute its result out of place."""

    changes: list[Change]
    receiver: ast.expr
    doubt: Reason | None = None
    uses_torch: bool = False
    keeps_layout: bool = True
    is_cast: bool = False


def is_call(site: Site) -> bool:
    return isinstance(site.node, ast.Call) and is_underscored(last_name(site.node)) and not site.facts.is_flag


def receiver_of(site: Site) -> ast.expr | None:
    node = site.node
    assert isinstance(node, ast.Call)
    if site.subject.names.dotted(node.func) or not isinstance(node.func, ast.Attribute):
        return node.args[0] if node.args else None
    innermost = links(node)[0].func if site.stands_alone and links(node) else node.func
    return innermost.value if isinstance(innermost, ast.Attribute) else None


def functional(site: Site) -> Functional | None:
    node, subject = site.node, site.subject
    receiver = receiver_of(site)
    assert isinstance(node, ast.Call)
    if receiver is None:
        return None
    if dotted := subject.names.dotted(node.func):
        return _of_function(site, node, dotted, receiver)
    result = Functional([], receiver)
    for link in reversed(links(node) if site.stands_alone else [node]):
        step = _of_method(site, link, receiver)
        if step is None:
            return None
        result = Functional(
            result.changes + step.changes,
            receiver,
            result.doubt or step.doubt,
            result.uses_torch or step.uses_torch,
            result.keeps_layout and step.keeps_layout,
            result.is_cast or step.is_cast,
        )
    return result


def _of_function(site: Site, node: ast.Call, dotted: str, receiver: ast.expr) -> Functional | None:
    operator = operators.function(dotted)
    if not (operator and operator.twin):
        return None
    twin = operators.function(dotted.removesuffix(operator.name) + operator.twin)
    if twin and "inplace" in twin.parameters:  # `elu_` takes a scale where `elu` takes the flag
        shared = twin.parameters[: twin.parameters.index("inplace")]
        if len(node.args) > len(shared) or any(keyword.arg not in shared for keyword in node.keywords):
            return None
    if isinstance(node.func, ast.Attribute):
        form = Functional([_rename(site, node, operator.twin)], receiver)
    else:
        name = site.subject.names.torch[0] + dotted.removeprefix("torch").removesuffix(operator.name) + operator.twin
        form = Functional([replaced(site.code, node.func, name)], receiver, uses_torch=True)
    if twin is None:
        return form
    return _with_dtype(site, node, form._replace(keeps_layout=casts.keeps_layout(twin)), twin, node.args[1:])


def _rename(site: Site, call: ast.Call, name: str) -> Change:
    assert isinstance(call.func, ast.Attribute)
    return renamed(site.code, call.func, name)


def _of_method(site: Site, link: ast.Call, root: ast.expr) -> Functional | None:
    name = last_name(link)
    operator = operators.method(name)
    twin = operators.method(name[:-1]) if name in _COMPARISONS or (operator and operator.twin) else None
    if twin is None:
        return _without_twin(site, link, root, named=_is_named(site, root))
    form = Functional([_rename(site, link, twin.name)], root, keeps_layout=casts.keeps_layout(twin))
    return _with_dtype(site, link, form, twin, link.args)


def _is_named(site: Site, root: ast.expr) -> bool:
    return site.subject.is_pure(root) and isinstance(root, ast.Name | ast.Attribute | ast.Subscript)


def _with_dtype(
    site: Site, link: ast.Call, form: Functional, twin: Operator, others: list[ast.expr]
) -> Functional | None:
    """Returns a form with the cast that keeps its receiver's dtype, or with a doubt about that."""
    subject, root, compares = site.subject, form.receiver, last_name(link) in _COMPARISONS
    given = [*others, *(keyword.value for keyword in link.keywords)]
    arguments = subject.value(*given)
    mixes = twin.dtype == "promoted" or (twin.dtype == "float" and twin.elementwise and bool(given))
    promotes = mixes and casts.may_promote(subject, root, arguments, *given)
    target = subject.value(root)
    promotes |= twin.name in casts.WIDENING and (target.may_hold_integers or target.dtype in (*EXACT, MIXED))
    doubt = ReasonKind.COMPARISON_LEAVES_GRAPH() if compares else None
    if mixes and not promotes:
        doubt = casts.dtype_doubt(subject, root, arguments)
    if not (promotes or compares):
        return form._replace(doubt=doubt)
    cast = replaced(site.code, link, f"{VALUE}.to({subject.text(root)}.dtype)")
    return form._replace(changes=[*form.changes, cast], doubt=doubt, is_cast=True) if _is_named(site, root) else None


def _without_twin(site: Site, link: ast.Call, root: ast.expr, *, named: bool) -> Functional | None:
    subject, name = site.subject, last_name(link)
    assert isinstance(link.func, ast.Attribute)
    if link.keywords or link.func.value is not root or (not all(map(subject.is_pure, link.args)) and name != "copy_"):
        return None
    torch, target = subject.names.torch[0], subject.text(root)
    tracked = subject.value(root).needs_gradient
    doubt = None
    match name, link.args:
        case "copy_", [source] if named:
            moved = f".to({target})" if casts.may_move(subject, root, subject.value(source)) else ""
            expanded = f"{VALUE}{moved}.expand_as({target})"
            changes = [_rename(site, link, "slice_scatter"), replaced(site.code, source, expanded)]
            return Functional(changes, root, ReasonKind.MAY_BE_SCALAR())
        case "zero_", []:
            text = f"{torch}.fill({target}, 0)" if tracked else f"{torch}.zeros_like({target})"
        case "fill_", [number]:
            function = "full_like" if subject.value(number).is_number and not tracked else "fill"
            text = f"{torch}.{function}({target}, {subject.text(number)})"
        case "fill_diagonal_", [number] if named and operands.is_matrix(subject, root):  # a cube has another diagonal
            text = f"{target}.diagonal_scatter({torch}.full_like({target}.diagonal(), {subject.text(number)}))"
            doubt = ReasonKind.MAY_BE_NO_MATRIX()
        case "normal_" | "uniform_", [] if not tracked:
            text = f"{torch}.{'randn' if name == 'normal_' else 'rand'}_like({target})"
            doubt = ReasonKind.DRAWS_OTHER_NUMBERS()
        case _:
            return None
    if not subject.is_pure(root):
        return None
    return Functional([replaced(site.code, link, text)], root, doubt, uses_torch=True)
