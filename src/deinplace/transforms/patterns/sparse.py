"""Products with a sparse tensor. They are sparse, but a dense target that is multiplied in place stays dense."""

from __future__ import annotations

import ast
from collections.abc import Iterable
from dataclasses import replace

from deinplace.analysis.facts import ExprFacts
from deinplace.records.reasons import Doubt, ReasonKind
from deinplace.syntax.spelling import last_name
from deinplace.transforms.editing.sites import Rewrite, Site, Subject
from deinplace.transforms.patterns.casts import takes_any
from deinplace.transforms.patterns.sizes import ScopeBindings

_SPARSE = ("sparse", "is_sparse", "to_sparse", "to_sparse_csr", "sparse_coo_tensor", "sparse_csr_tensor", "coalesce")
_KEEP_SPARSE = frozenset({"to", "type", "type_as", "float", "double", "cuda", "t", "transpose", "unsqueeze", "abs"})
_ONLY_DENSE = frozenset({"view", "reshape", "expand", "expand_as", "exp", "log", "sigmoid", "softmax", "mean", "clamp"})


def unless_sparse(rewrite: Rewrite, factors: Iterable[ast.expr]) -> Rewrite:
    """Returns a product's rewrite, which is only for code that raises if a caller may make a factor sparse."""
    if not any(_may_be_given_sparse(rewrite.sites[0].subject, factor) for factor in factors):
        return rewrite
    cures = tuple(replace(candidate, only_to_cure=True) for candidate in rewrite.candidates)
    return Rewrite(rewrite.sites, cures, rewrite.reason or ReasonKind.MAY_BE_GIVEN_SPARSE())


def sparse_doubt(site: Site, operand: ExprFacts) -> Doubt | None:
    """Returns the doubt of a product in code that handles sparse tensors, or whose users do."""
    subject = site.subject
    if not operand.maybe_tensor:
        return None
    is_shown = takes_any(subject.scope_of(site.node), _SPARSE) or subject.habits.is_used_beside(
        subject.top_level_name(site.node), _SPARSE
    )
    return Doubt(ReasonKind.MAY_BE_SPARSE()) if is_shown else None


def _may_be_given_sparse(subject: Subject, operand: ast.expr) -> bool:
    """Whether a factor of an operand is an argument that its function only uses as a sparse tensor can be used."""
    match operand:
        case ast.BinOp(left, ast.Mult(), right):
            return _may_be_given_sparse(subject, left) or _may_be_given_sparse(subject, right)
        case ast.BinOp(inner, ast.Div()) | ast.UnaryOp(ast.USub(), inner):
            return _may_be_given_sparse(subject, inner)
        case ast.Call(ast.Attribute(inner, method)) if method in _KEEP_SPARSE:
            return _may_be_given_sparse(subject, inner)
        case ast.Name(name) if subject.value(operand).maybe_tensor:
            bindings = ScopeBindings.around(subject, operand)
            if (value := bindings.only_value(name)) and value.lineno < operand.lineno:
                return _may_be_given_sparse(subject, value)
            uses = (bindings.parents[load] for load in bindings.loads[name])
            return name in bindings.parameters and not any(map(_needs_dense, uses))
    return False


def _needs_dense(use: ast.AST) -> bool:
    match use:
        case ast.BinOp(left, ast.Add() | ast.Sub(), right):
            return isinstance(left, ast.Constant) or isinstance(right, ast.Constant)
        case ast.Subscript(slice=index):
            return any(isinstance(part, ast.Slice) for part in getattr(index, "elts", [index]))
        case ast.Compare(ops=[op]):
            return not isinstance(op, ast.Is | ast.IsNot)
    return last_name(use) in _ONLY_DENSE if isinstance(use, ast.Attribute | ast.Call) else False
