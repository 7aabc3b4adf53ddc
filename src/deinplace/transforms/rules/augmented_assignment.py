"""`a += b` becomes `a = a + b`."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from deinplace.analysis.facts import Kind
from deinplace.records.reasons import ReasonKind
from deinplace.records.rules import Rule
from deinplace.transforms.cst.augmented_to_binary import AugmentedToBinary
from deinplace.transforms.editing.edits import Change
from deinplace.transforms.editing.sites import Rewrite, Site, edit
from deinplace.transforms.patterns.casts import dtype_doubt, is_shown_to_differ, keeps_dtype
from deinplace.transforms.patterns.sparse import sparse_doubt, unless_sparse


def propose(sites: Sequence[Site]) -> Iterator[Rewrite]:
    for site in sites:
        if isinstance(site.node, ast.AugAssign):
            factors = [site.node.value] if isinstance(site.node.op, ast.Mult) else []
            yield unless_sparse(_rewrite(site, site.node), factors)


def _rewrite(site: Site, node: ast.AugAssign) -> Rewrite:
    subject, casts = site.subject, keeps_dtype(site)
    if not site.rewritable or (site.facts.unbound and not isinstance(node.target, ast.Name)):
        return Rewrite((site,), reason=ReasonKind.NO_REFERENCE())
    if not subject.is_pure(node.target):
        return Rewrite((site,), reason=ReasonKind.IMPURE_TARGET())
    if casts and subject.value(node.target).may_be(Kind.PLAIN):
        return Rewrite((site,), reason=ReasonKind.STARTS_AS_NUMBER())
    is_view = site.facts.source_is_other_view or (site.facts.source_overlaps and not isinstance(node.value, ast.Name))
    overlap = ReasonKind.OPERAND_OVERLAPS() if is_view else None
    sparse = sparse_doubt(site, subject.value(node.value)) if isinstance(node.op, ast.Mult) else None
    plain, cast = (Change(site.code.span(node), AugmentedToBinary(keep_dtype=each)) for each in (False, True))
    if casts:
        is_heavy = not is_shown_to_differ(site, subject.value(node.target), subject.value(node.value))
        return Rewrite((site,), (edit([site], [cast], overlap, sparse, is_heavy=is_heavy),))
    doubt = dtype_doubt(subject, node.target, subject.value(node.value))
    fallback = (
        [edit([site], [cast], overlap, sparse, is_heavy=True)]
        if doubt and not subject.value(node.target).may_be(Kind.PLAIN)
        else []
    )
    return Rewrite((site,), (edit([site], [plain], overlap, sparse, doubt), *fallback))


RULE = Rule(
    "augmented-assignment",
    "`a += b` and its kin become `a = a + b`.",
    "On a tensor, `+=` overwrites memory that backward may need. The plain form makes a new tensor. "
    "Where the two dtypes have different origins, the result is cast, since `+=` keeps the target's dtype.",
    before="""\
import torch


def sharpen(x):
    p = torch.softmax(x, dim=-1)
    p *= 1 + x
    return p
""",
    after="""\
import torch


def sharpen(x):
    p = torch.softmax(x, dim=-1)
    p = p * (1 + x)
    return p
""",
    propose=propose,
)
