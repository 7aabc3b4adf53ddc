"""The edits that turn stores into scatters, one statement at a time."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator, Sequence

from deinplace.records.reasons import Doubt, Reason, ReasonKind
from deinplace.syntax.spelling import last_name, names_in
from deinplace.torchfacts.writes import RESHAPING
from deinplace.transforms.cst.replace import Replace
from deinplace.transforms.cst.store_to_assignment import StoreToAssignment
from deinplace.transforms.cst.template import VALUE
from deinplace.transforms.editing.changes import after, before, replaced
from deinplace.transforms.editing.edits import Change, Edit
from deinplace.transforms.editing.sites import Rewrite, Site, edit, zip_repeating_last
from deinplace.transforms.patterns import casts, indexing, loops
from deinplace.transforms.patterns.scatters import MAX_SCATTERS, Scatter
from deinplace.transforms.patterns.underscored import functional

MAX_NESTING = 2
_NOT_IN_ONNX = ("select_scatter", "slice_scatter", "diagonal_scatter")


def scattered(sites: Sequence[Site]) -> Iterator[Rewrite]:
    """Yields a rewrite for each statement that stores into a part of a tensor."""
    stores = {site: target for site in sites if (target := indexing.written_part(site))}
    tensors = {
        site: (site.subject.parents[site.statement], ast.unparse(indexing.parse(site.subject, target).base))
        for site, target in stores.items()
    }
    counts = Counter(tensors.values())
    statements: dict[ast.stmt, list[Site]] = {}
    for site in stores:
        statements.setdefault(site.statement, []).append(site)
    for together in statements.values():
        crowded = any(counts[tensors[site]] > MAX_SCATTERS for site in together)
        yield _rewrite({site: stores[site] for site in together}, crowded=crowded)


def _rewrite(stores: dict[Site, ast.Subscript], *, crowded: bool) -> Rewrite:
    sites = tuple(stores)
    subject, statement = sites[0].subject, sites[0].statement
    reason = ReasonKind.TOO_MANY_SCATTERS() if crowded else None
    for site, target in stores.items():
        indexed = indexing.parse(subject, target)
        is_part = isinstance(indexed.base, ast.Subscript) and subject.value(indexed.base.value).maybe_tensor
        if not site.rewritable or site.facts.unbound or is_part:
            return Rewrite(sites, reason=ReasonKind.NO_REFERENCE())
        if not subject.is_pure(target):
            return Rewrite(sites, reason=ReasonKind.IMPURE_INDEX())
        if indexing.overlaps_itself(site, target, indexing.assigned_value(site) or getattr(statement, "value", None)):
            return Rewrite(sites, reason=ReasonKind.READS_OWN_ENTRIES())
        if loops.filling(site, indexed.base):
            reason = loops.WOULD_COPY
        elif len(indexed.selecting) - max(len(indexed.advanced) - 1, 0) > MAX_NESTING:
            reason = ReasonKind.NESTED_SCATTERS()
    is_plain = not isinstance(statement, ast.Assign) or statement.targets == [*stores.values()][:1]
    spell = _single if is_plain else _unpacked
    candidates = tuple(spell(stores, only_to_cure=bool(reason)))
    if not reason and candidates and candidates[0].only_to_cure:
        reason = ReasonKind.EXPORTED_TO_ONNX()
    return Rewrite(sites, candidates, reason if candidates else reason or ReasonKind.NO_EXACT_FORM())


def _single(stores: dict[Site, ast.Subscript], *, only_to_cure: bool) -> Iterator[Edit]:
    ((site, target),) = stores.items()
    statement, inner, doubt, inner_uses_torch = site.statement, [], None, False
    value = indexing.assigned_value(site)
    computed = value is None
    if isinstance(statement, ast.Expr) and computed:
        if any(last_name(each) in RESHAPING for each in ast.walk(statement)):
            return  # it changes the view, and not the entries
        if form := functional(site):
            inner, doubt, inner_uses_torch = form.changes, form.doubt, form.uses_torch
        else:
            return
    elif not isinstance(statement, ast.Assign | ast.AugAssign | ast.Expr):
        return
    scatter = Scatter(site, target, value, computed=computed)
    if scatter.indexed.advanced and isinstance(statement, ast.Expr):
        return  # the call writes to a copy
    if scatter.fills_any_index():
        yield _through_a_mask(scatter, only_to_cure=only_to_cure)
    if not computed:
        inner = _comments_moved_up(site, target)
    for template, own_doubt, keeps_layout in scatter.spellings():
        kept = inner if VALUE in template else _comments_moved_up(site, statement)
        changes = [Change(site.code.span(statement), StoreToAssignment(scatter.base, template)), *kept]
        uses_torch = f"{scatter.torch}." in template or inner_uses_torch
        layout = None if keeps_layout else casts.layout_doubt([site])
        doubts = own_doubt, doubt, layout, casts.array_doubt(site, scatter.indexed.base)
        yield _edit([site], changes, doubts, [template], uses_torch=uses_torch, only_to_cure=only_to_cure)


def _comments_moved_up(site: Site, target: ast.expr | ast.stmt) -> list[Change]:
    """Returns the changes that keep the comments of code which is about to go."""
    comments = [] if site.subject.shares_line(site.statement) else site.subject.comments_in(target)
    return [before(site.code, site.statement, comments)] if comments else []


def _through_a_mask(scatter: Scatter, *, only_to_cure: bool) -> Edit:
    """Returns an edit that marks the entries in a mask, which takes any index and is not recorded, and fills them."""
    site, subject, torch = scatter.site, scatter.subject, scatter.torch
    mask = subject.new_name(site.node, "selected", "chosen")
    marking = [
        f"{mask} = {torch}.zeros_like({scatter.base}, dtype={torch}.bool)",
        f"{mask}[{subject.text(scatter.target.slice)}] = True",
    ]
    filling = StoreToAssignment(scatter.base, f"{scatter.base}.masked_fill({mask}, {VALUE})")
    changes = [
        *_comments_moved_up(site, scatter.target),
        before(subject.code, site.statement, marking),
        Change(site.code.span(site.statement), filling),
    ]
    doubts = casts.layout_doubt([site]), casts.array_doubt(site, scatter.indexed.base)
    return edit([site], changes, *doubts, uses_torch=True, only_to_cure=only_to_cure)


def _unpacked(stores: dict[Site, ast.Subscript], *, only_to_cure: bool) -> Iterator[Edit]:
    """Yields the edits for `x[i], y = f()`: all values are computed first, then each store follows on its own."""
    first = next(iter(stores))
    subject, code, statement = first.subject, first.code, first.statement
    assert isinstance(statement, ast.Assign)
    targets = [part for target in statement.targets for part in getattr(target, "elts", [target])]
    names = {part.id for part in targets if isinstance(part, ast.Name)}
    used = {name for target in stores.values() for name in names_in(target)}
    if names & used or not all(isinstance(part, ast.Name) or part in stores.values() for part in targets):
        return
    values = statement.value.elts if isinstance(statement.value, ast.Tuple) else []
    is_constant = isinstance(statement.value, ast.Constant) and len(targets) == len(stores)
    temporaries: list[str] = []
    options = []
    for site, target in stores.items():
        value = values[targets.index(target)] if len(values) == len(targets) else None
        scatter = Scatter(site, target, value, computed=False)
        stem = scatter.base.rpartition(".")[2] if scatter.base.replace(".", "").isidentifier() else "value"
        name = subject.new_name(target, f"new_{stem}", f"other_{stem}", taken=temporaries)
        temporaries.append(subject.text(statement.value) if is_constant else name)
        options.append([(scatter.base, spelling) for spelling in scatter.spellings()])
    for chosen in zip_repeating_last(options):
        lines = [
            f"{base} = {spelling.template.replace(VALUE, name)}"
            for name, (base, spelling) in zip(temporaries, chosen, strict=True)
        ]
        changes = [replaced(code, target, name) for target, name in zip(stores.values(), temporaries, strict=True)]
        changes.append(after(code, statement, lines))
        if is_constant:
            changes = [Change(code.span(statement), Replace((lines[0],))), after(code, statement, lines[1:])]
        layout = None if all(spelling.keeps_layout for _, spelling in chosen) else casts.layout_doubt(stores)
        arrays = (casts.array_doubt(site, indexing.parse(subject, target).base) for site, target in stores.items())
        doubts = *(spelling.doubt for _, spelling in chosen), layout, *arrays
        uses_torch = any(f"{subject.names.torch[0]}." in line for line in lines)
        yield _edit(list(stores), changes, doubts, lines, uses_torch=uses_torch, only_to_cure=only_to_cure)


def _edit(
    sites: list[Site],
    changes: list[Change],
    doubts: Sequence[Reason | Doubt | None],
    spellings: list[str],
    *,
    uses_torch: bool,
    only_to_cure: bool,
) -> Edit:
    """Builds an edit, with what its spellings mean for working code."""
    called = {last_name(node) for text in spellings for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Call)}
    only_to_cure |= not called.isdisjoint(_NOT_IN_ONNX) and sites[0].subject.habits.exports_to_onnx
    is_heavy = any(name.endswith("_scatter") or name in ("index_put", "index_copy", "cat", "to") for name in called)
    as_view = casts.written_view_doubt(sites) if "movedim" in called else None
    return edit(sites, changes, *doubts, as_view, uses_torch=uses_torch, only_to_cure=only_to_cure, is_heavy=is_heavy)
