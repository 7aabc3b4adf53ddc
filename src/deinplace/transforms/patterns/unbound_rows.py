"""A list that starts from a buffer's own rows, for a loop that may skip, repeat or read ahead."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from deinplace.transforms.cst.augmented_to_binary import AugmentedToBinary
from deinplace.transforms.cst.store_to_assignment import StoreToAssignment
from deinplace.transforms.cst.template import VALUE
from deinplace.transforms.editing.changes import after, assigned, before, replaced
from deinplace.transforms.editing.edits import Change, Edit
from deinplace.transforms.editing.sites import Site, zip_repeating_last
from deinplace.transforms.patterns import appending, fitting, indexing, operands
from deinplace.transforms.patterns.casts import keeps_dtype
from deinplace.transforms.patterns.fitting import Fitting
from deinplace.transforms.patterns.row_lists import RowList
from deinplace.transforms.patterns.scatters import Scatter
from deinplace.transforms.patterns.underscored import functional, is_call


class UnboundRows(RowList):
    def candidates(self) -> Iterator[Edit]:
        """Yields edits that are only for errors, unless the loop is a plain one that a `zip` may cut short."""
        is_plain = not self.may_be_empty and appending.is_zipped(self.region)
        for forms in () if self.chunked else zip_repeating_last([self._forms(site) for site in self.sites]):
            if (changes := self._unbound(forms)) is not None:
                reads_well = is_plain and all(self._bare(form) == VALUE for form in forms)
                yield self.edit(changes, forms, only_to_cure=not reads_well)

    def _bare(self, form: Fitting) -> str:
        """Returns a form without its conversion to the buffer's dtype and device."""
        name = self.region.name
        return form.template.replace(f".to({name})", "").replace(f".to({name}.dtype)", "")

    def _is_partial(self, target: ast.Subscript) -> bool:
        return len(indexing.parse(self.subject, target).selecting) > len(self.region.dims)

    def _forms(self, site: Site) -> list[Fitting]:
        """Returns the forms that a stored value may take, since a list neither broadcasts, casts nor copies."""
        statement, target, name = site.statement, self.region.uses.stores[site], self.region.name
        node = indexing.assigned_value(site)
        if self._is_partial(target):
            scatter = Scatter(site, target, node, computed=node is None)
            return list(scatter.within(self.row(target), self.region.row_parts(scatter.indexed)).spellings())
        if node is None:
            return [Fitting(VALUE)]
        value = fitting.stored_value(site)
        is_plain = getattr(statement, "targets", [target]) == [target]
        forms = fitting.fittings(site, target, node if is_plain else None, self.entry(target), name)
        if value.is_number:  # unlike `full_like`, it keeps the row in the graph
            forms = [Fitting(f"{self.torch}.fill({self.entry(target)}, {VALUE})")]
        suffix = self.conversion(site) + self.copy(site)
        forms = [Fitting(template + suffix, doubt) for template, doubt, _ in forms]
        if is_plain or self._own_value(site):
            return forms if is_plain else [form for form in forms if self._bare(form) == VALUE]
        return [form for form in forms if form.template == VALUE]

    def _own_value(self, site: Site) -> ast.expr | None:
        """Returns the stored expression, if no other target takes it too."""
        return self.own_value(site) if len(getattr(site.statement, "targets", ())) == 1 else None

    def _wrapped(self, site: Site, form: Fitting) -> list[Change]:
        value = self._own_value(site)
        return [replaced(self.code, value, form.template)] if value and form.template != VALUE else []

    def joined(self, rows: str, dim: int) -> str:
        if not self._unpacks_scalars():
            return super().joined(rows, dim)
        each = self.subject.new_name(self.region.loop, "entry")
        return f"{self.torch}.stack([{each}.reshape(()) for {each} in {rows}])"

    def _unpacks_scalars(self) -> bool:
        """Whether a vector gets entries that cannot be reshaped one by one, as in `x[t], y[t] = step()`."""
        return len(self.region.dims) == 1 and any(
            getattr(site.statement, "targets", [target]) != [target]
            and operands.has_no_dimensions(self.subject, target)
            for site, target in self.region.uses.stores.items()
        )

    def _unbound(self, forms: list[Fitting]) -> list[Change] | None:
        region, name, rows = self.region, self.region.name, self.rows
        outer, *inner = region.dims
        start, joined = f"list({name}.unbind({outer}))", self.joined(rows, outer)
        if inner:
            row, dim = self.subject.new_name(region.loop, "row"), inner[0] - (outer >= 0)
            start = f"[list({row}.unbind({dim})) for {row} in {name}.unbind({outer})]"
            joined = self.joined(f"[{self.joined(row, dim)} for {row} in {rows}]", outer)
        if self.may_be_empty:
            if inner:
                return None
            joined += f" if {rows} else {name}"
        changes = [before(self.code, region.first, [f"{rows} = {start}"])]
        for site, form in zip(self.sites, forms, strict=True):
            if (stored := self._stored(site, form)) is None:
                return None
            changes += stored
        return [*changes, after(self.code, region.last, [f"{name} = {joined}"])]

    def _stored(self, site: Site, form: Fitting) -> list[Change] | None:
        statement, target = site.statement, self.region.uses.stores[site]
        entry = replaced(self.code, target, self.entry(target))
        if self._is_partial(target):
            scatter = Change(self.code.span(statement), StoreToAssignment(self.row(target), form.template))
            return None if isinstance(statement, ast.Expr) and not indexing.assigned_value(site) else [scatter, entry]
        if isinstance(statement, ast.AugAssign):
            binary = AugmentedToBinary(keep_dtype=keeps_dtype(site))
            return [Change(self.code.span(statement), binary), entry]
        if isinstance(statement, ast.Assign):
            return [entry, *self._wrapped(site, form)]
        if indexing.assigned_value(site):
            return [Change(self.code.span(statement), StoreToAssignment(self.entry(target), form.template))]
        call = functional(site) if is_call(site) else None
        if call is None or call.doubt or call.uses_torch or call.is_cast:
            return None
        return [assigned(self.code, statement, self.entry(target)), entry, *call.changes]
