"""`x.add_(y)` becomes `x = x.add(y)`."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from dataclasses import replace

from deinplace.records.reasons import ReasonKind
from deinplace.records.rules import Rule
from deinplace.syntax.spelling import last_name
from deinplace.torchfacts.writes import RESHAPING, links, scattered_back
from deinplace.transforms.cst.template import VALUE
from deinplace.transforms.editing.changes import assigned, replaced
from deinplace.transforms.editing.sites import Rewrite, Site, edit, together
from deinplace.transforms.patterns import casts, loops
from deinplace.transforms.patterns.sparse import sparse_doubt, unless_sparse
from deinplace.transforms.patterns.underscored import (
    functional,
    is_call,
)

# Each touches a part of its tensor, and its twin copies the whole.
_PARTIAL = ("index_", "scatter_", "put_", "masked_scatter_")


def propose(sites: Sequence[Site]) -> Iterator[Rewrite]:
    calls = {site.node: site for site in sites if is_call(site)}
    inner = {link for node in calls if isinstance(node, ast.Call) for link in links(node)[:-1]}
    for node, site in calls.items():
        if node not in inner:
            chain = [calls[link] for link in links(node) if link in calls] if isinstance(node, ast.Call) else []
            yield from _whole(chain or [site])


def _whole(chain: list[Site]) -> Iterator[Rewrite]:
    """Yields one rewrite for all of `x.a_().b_()`. Half a chain is rewritten only to cure an error."""
    rewrites = [_rewrite(site) for site in chain]
    edits = [candidate for rewrite in rewrites for candidate in rewrite.candidates]
    if len(chain) == 1:
        yield from rewrites
    elif len(edits) == len(chain):
        yield Rewrite(tuple(chain), (together(edits),), next(filter(None, (each.reason for each in rewrites)), None))
    else:
        for rewrite in rewrites:
            cures = tuple(replace(candidate, only_to_cure=True) for candidate in rewrite.candidates)
            yield Rewrite(rewrite.sites, cures, rewrite.reason or ReasonKind.PART_OF_CHAIN())


def _rewrite(site: Site) -> Rewrite:
    form = functional(site) if site.rewritable else None
    if form is None:
        return Rewrite((site,), reason=ReasonKind.NO_EXACT_FORM())
    changes, tensor = form.changes, form.receiver
    if site.stands_alone and isinstance(tensor, ast.Call) and (base := scattered_back(tensor)):
        given: list[ast.expr | ast.keyword] = [*tensor.args, *tensor.keywords]
        arguments = "".join(f", {site.subject.text(argument)}" for argument in given)
        scatter = f"{site.subject.text(base)}.{last_name(tensor)}_scatter({VALUE}{arguments})"
        changes, tensor = [replaced(site.code, site.node, scatter), *changes], base
    if site.stands_alone:
        if site.facts.unbound or not site.subject.is_pure(form.receiver):
            return Rewrite((site,), reason=ReasonKind.NO_REFERENCE())
        changes = [assigned(site.code, site.statement, site.subject.text(tensor)), *changes]
    is_partial = last_name(site.node).startswith(_PARTIAL) or tensor is not form.receiver
    copies_each_step = is_partial and loops.filling(site, tensor) is not None
    overlap = site.facts.source_overlaps and not all(isinstance(a, ast.Name) for a in getattr(site.node, "args", ()))
    overlap |= site.facts.source_is_other_view
    layout = None if form.keeps_layout else casts.layout_doubt([site])
    doubts = [form.doubt, ReasonKind.ARGUMENT_OVERLAPS() if overlap else None, layout]
    if any(last_name(link) in RESHAPING for link in ast.walk(site.node)):
        doubts.append(casts.written_view_doubt([site]))
    if any(last_name(link) == "mul_" for link in ast.walk(site.node)):
        doubts.append(sparse_doubt(site, site.subject.value(*getattr(site.node, "args", ()))))
    if tensor is not form.receiver and casts.works_on_complex(site.subject, tensor):
        return Rewrite((site,), reason=ReasonKind.NO_EXACT_FORM())
    is_scatter = tensor is not form.receiver or last_name(site.node) in ("copy_", "fill_diagonal_")
    breaks_export = is_scatter and site.subject.habits.exports_to_onnx
    reason = loops.WOULD_COPY if copies_each_step else ReasonKind.EXPORTED_TO_ONNX() if breaks_export else None
    is_heavy = form.is_cast or is_scatter
    candidate = edit([site], changes, *doubts, uses_torch=form.uses_torch, only_to_cure=bool(reason), is_heavy=is_heavy)
    products = (link for link in ast.walk(site.node) if isinstance(link, ast.Call) and last_name(link) == "mul_")
    return unless_sparse(Rewrite((site,), (candidate,), reason), [each for link in products for each in link.args])


RULE = Rule(
    "underscore-call",
    "`x.add_(y)` becomes `x = x.add(y)`, and `F.relu_(x)` becomes `F.relu(x)`.",
    "A method or function whose name ends in an underscore overwrites its first tensor. Where the call stands as a "
    "statement, its result is assigned, since dropping the underscore alone would throw the result away.",
    before="""\
import torch


def attend(scores, padding):
    weights = torch.softmax(scores, dim=-1)
    weights.masked_fill_(padding > 0, 0.0)
    return weights
""",
    after="""\
import torch


def attend(scores, padding):
    weights = torch.softmax(scores, dim=-1)
    weights = weights.masked_fill(padding > 0, 0.0)
    return weights
""",
    propose=propose,
)
