"""What the two kinds of list share that stand for a buffer: their name, their entries and their joining."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from deinplace.transforms.editing.changes import replaced
from deinplace.transforms.editing.edits import Change, Edit
from deinplace.transforms.editing.sites import Site, edit
from deinplace.transforms.patterns import casts, fitting, indexing
from deinplace.transforms.patterns.allocations import allocation
from deinplace.transforms.patterns.fitting import Fitting
from deinplace.transforms.patterns.regions import Region
from deinplace.transforms.patterns.sizes import ScopeBindings


class RowList:
    def __init__(self, region: Region) -> None:
        self.region, self.subject, self.code = region, region.subject, region.subject.code
        self.torch = self.subject.names.torch[0]
        self.sites = sorted(region.uses.stores, key=lambda site: site.node.lineno)
        first = indexing.parse(self.subject, region.uses.stores[self.sites[0]])
        self.chunked = region.row_parts(first)[0].kind == "slice"
        self.unit = "chunk" if self.chunked else "cell" if region.dims[1:] else "slice" if region.dims[0] else "row"
        self.rows = self.subject.new_name(region.loop, f"{region.name.rstrip('_')}_{self.unit}s")
        self.base = first.base
        self.is_seeded = any(site.statement in self.subject.block_of(region.loop) for site in self.sites)
        self.may_be_empty = self.subject.value(self.base).is_sized_by_data or self._has_computed_size()
        """There may be no rows, and `stack` takes no empty list."""

    def _has_computed_size(self) -> bool:
        bindings, name = ScopeBindings.around(self.subject, self.base), self.region.name
        allocations = (allocation(self.subject, each, name) for each in bindings.assignments(name))
        sizes, dims = [made.sizes for made in allocations if made], self.region.dims
        counts = [each[dim] for each in sizes for dim in dims if -len(each) <= dim < len(each)]
        # Where the allocation does not spell them, any of the buffer's sizes may be a count of rows.
        is_spelt = bool(sizes) and len(counts) == len(sizes) * len(dims)
        return not self.is_seeded and self.subject.value(*counts if is_spelt else [self.base]).may_be_zero

    def edit(self, changes: list[Change], forms: Sequence[Fitting], *, only_to_cure: bool = False) -> Edit:
        reads = [replaced(self.code, read, self.entry(read)) for read in self.region.uses.reads]
        doubts = [indexing.parse(self.subject, target).doubt for target in self.region.uses.stores.values()]
        shapes = [form.doubt for form in forms]
        as_view = casts.written_view_doubt(self.sites) if self.region.dims[1:] else None
        of_buffer = casts.layout_doubt(self.sites), casts.array_doubt(self.sites[-1], self.base), as_view
        return edit(
            self.sites, changes + reads, *doubts, *shapes, *of_buffer, uses_torch=True, only_to_cure=only_to_cure
        )

    def row(self, node: ast.Subscript) -> str:
        parts = self.region.row_parts(indexing.parse(self.subject, node))
        return self.rows + "".join(f"[{self.subject.text(part.node)}]" for part in parts)

    def entry(self, node: ast.Subscript) -> str:
        indexed = indexing.parse(self.subject, node)
        rest = indexing.renumbered(indexed.parts, self.region.row_parts(indexed))
        return self.row(node) + indexing.spelled(self.subject, rest)

    def own_value(self, site: Site) -> ast.expr | None:
        """Returns the expression that a store takes: the whole value, or its part of `a[i], b[i] = c, d`."""
        target = self.region.uses.stores[site]
        match site.statement:
            case ast.Assign(targets, value) if target in targets:
                return value
            case ast.Assign([ast.Tuple(targets)], ast.Tuple(values)) if target in targets:
                is_aligned = not any(isinstance(each, ast.Starred) for each in (*targets, *values))
                return values[targets.index(target)] if is_aligned and len(targets) == len(values) else None
        return None

    def conversion(self, site: Site) -> str:
        """Returns the call, if any, that gives a stored value the buffer's dtype and device."""
        value, node = fitting.stored_value(site), indexing.assigned_value(site)
        buffer = indexing.parse(self.subject, self.region.uses.stores[site]).base
        is_tensor = value.tensor_like or (node is not None and fitting.is_tensor(site, node))
        return casts.conversion(self.subject, buffer, value, self.region.name, node) if is_tensor else ""

    def copy(self, site: Site) -> str:
        """Returns the call that copies a stored value, if it may change before the rows are joined."""
        changes_later = site.facts.source_overwritten and not site.facts.source_overlaps
        return ".clone()" if changes_later or fitting.stored_value(site).is_shared else ""

    def joined(self, rows: str, dim: int) -> str:
        return f"{self.torch}.{'cat' if self.chunked else 'stack'}({rows}{f', dim={dim}' if dim else ''})"
