"""The out-of-place spellings of a store, as templates around the stored value."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from deinplace.analysis.values import DEFAULT, POSITIONS, TENSOR
from deinplace.transforms import fitting, indexing
from deinplace.transforms.bindings import Bindings
from deinplace.transforms.fitting import Fitting
from deinplace.transforms.indexing import Indexed, Part
from deinplace.transforms.sites import Site
from deinplace.transforms.syntax import VALUE, operand_text

LEADING_ONES = "the stored value may have more dimensions than its slot"


class Scatter:
    """Spells `target = value`. `computed` says that the value is the slot's own update, as in `+=`."""

    def __init__(self, site: Site, target: ast.Subscript, value: ast.expr | None, *, computed: bool) -> None:
        self.site, self.subject, self.target, self.value, self.computed = site, site.subject, target, value, computed
        self.indexed = indexing.parse(self.subject, target)
        self.base = self.subject.text(self.indexed.base)
        self.slot = self.subject.text(target)
        self.torch = self.subject.names.torch[0]
        self.stored = fitting.stored_value(site)

    def within(self, row: str, row_parts: list[Part]) -> Scatter:
        """Makes it a store into one row, which has its own name."""
        self.indexed = self.indexed._replace(parts=tuple(indexing.renumbered(self.indexed.parts, row_parts)))
        self.base, self.slot = row, row + indexing.spelled(self.subject, self.indexed.parts)
        return self

    def spellings(self) -> Iterator[Fitting]:
        indexed = self.indexed
        if any(part.kind == "other" for part in indexed.parts):
            return
        unsure = [part for part in indexed.advanced if part.dim != 0 and indexing.may_be_int(self.subject, part)]
        if len(indexed.advanced) == 1 and unsure:
            if self._is_parameter(unsure[0].node) and not self.subject.value(unsure[0].node).has(TENSOR):
                return  # a caller may pass an integer or a tensor, and no spelling takes both
            doubt = f"`{self.subject.text(unsure[0].node)}` may not be an integer"
            as_int = [part._replace(kind="int", doubt=doubt) if part in unsure else part for part in indexed.parts]
            yield from list(self._spellings(indexed._replace(parts=tuple(as_int))))[:2]
        yield from self._spellings(indexed)

    def _is_parameter(self, node: ast.expr) -> bool:
        return isinstance(node, ast.Name) and node.id in Bindings.around(self.subject, node).parameters

    def _spellings(self, indexed: Indexed) -> Iterator[Fitting]:
        basic = [part for part in indexed.selecting if part not in indexed.advanced]
        # In this order, taking out one dimension does not renumber those still to come.
        basic.sort(key=lambda part: (part.dim >= 0, -part.dim if part.dim >= 0 else part.dim))
        views = [self.base + indexing.spelled(self.subject, basic[:count]) for count in range(len(basic) + 1)]
        doubt = indexed.doubt
        if indexed.advanced:
            inner = self._advanced(views[-1], indexed, [part for part in basic if part.kind == "int"])
            if basic and any(part.is_mask or part.kind == "convertible" for part in indexed.advanced):
                doubt = doubt or "the mask may span several dimensions"
        else:
            inner = iter(self._fittings())
        for template, own_doubt in inner:
            for view, part in reversed(list(zip(views, basic, strict=False))):
                template = self._basic(view, part, template)
            if not indexed.selecting:
                template = f"{self.base}.slice_scatter({template})"
            yield Fitting(template, own_doubt or doubt)

    def _fittings(self) -> list[Fitting]:
        if self.computed:
            return [Fitting(VALUE)]
        return fitting.fittings(self.site, self.target, self.value, self.slot, self.base)

    def _basic(self, view: str, part: Part, inner: str) -> str:
        node = part.node
        if not isinstance(node, ast.Slice):
            return f"{view}.select_scatter({inner}, {part.dim}, {self.subject.text(node)})"
        bounds = {"start": node.lower, "end": node.upper, "step": node.step}
        keywords = [f"{name}={self.subject.text(bound)}" for name, bound in bounds.items() if bound]
        return f"{view}.slice_scatter({inner}, dim={part.dim}, {', '.join(keywords)})"

    def _advanced(self, view: str, indexed: Indexed, dropped: list[Part]) -> Iterator[Fitting]:
        parts = indexed.advanced
        dims = [part.dim for part in indexing.renumbered(parts, dropped)]
        indices = [self._index(part) for part in parts]
        listed = f"({', '.join(indices)}{',' * (len(indices) == 1)})"
        is_number = not self.computed and fitting.is_number(self.stored)
        if is_number and len(parts) == 1 and parts[0].is_mask and self._fills_exactly(parts[0], indexed):
            yield Fitting(f"{view}.masked_fill({indices[0]}, {VALUE})")
        elif dims == list(range(len(parts))):
            covers = len(indexed.selecting) == 1 and parts[0].is_mask and self._has_base_shape(parts[0].node)
            if covers and (source := self._selected_from()):
                yield Fitting(f"{self.torch}.where({indices[0]}, {source}, {self.base})")
            yield from (Fitting(f"{view}.index_put({listed}, {form})", doubt) for form, doubt in self._put_values())
            if covers and not is_number:  # unlike `index_put`, it takes a tensor with no dimensions
                yield Fitting(f"{view}.masked_scatter({indices[0]}, {self._cast()})", fitting.MAY_BROADCAST)
        elif len(parts) == 1:
            yield from self._along(view, parts[0], dims[0], indices[0], is_number=is_number)
        elif dims == list(range(dims[0], dims[0] + len(dims))):
            rank_doubt = "an index may have more than one dimension"
            front, there = tuple(range(len(dims))), tuple(dims)
            for form, _ in self._full_values():
                moved = form if is_number else f"{form}.movedim({dims[0] if dims[0] >= 0 else dims[-1]}, 0)"
                yield Fitting(
                    f"{view}.movedim({there}, {front}).index_put({listed}, {moved}).movedim({front}, {there})",
                    rank_doubt,
                )

    def _has_base_shape(self, node: ast.expr) -> bool:
        source = fitting.shape_source(self.subject, node)
        return source is not None and source == fitting.shape_source(self.subject, self.indexed.base)

    def _selected_from(self) -> str | None:
        """`y`, for `x[m] = y[m]`. Nothing is computed outside the mask, so `where` gives no NaN gradients."""
        value = self.value
        if not (isinstance(value, ast.Subscript) and isinstance(value.value, ast.Name) and self._cast() == VALUE):
            return None
        is_same = ast.dump(value.slice) == ast.dump(self.target.slice) and self._has_base_shape(value.value)
        return value.value.id if is_same else None

    def _along(self, view: str, part: Part, dim: int, index: str, *, is_number: bool) -> Iterator[Fitting]:
        doubt = f"`{self.subject.text(part.node)}` may have more than one dimension"
        is_positions = self.subject.value(part.node).dtype == POSITIONS or _lists_positions(part.node)
        if is_positions and isinstance(part.node, ast.List):
            index = f"{self.torch}.tensor({self.subject.text(part.node)}, device={self.base}.device)"
        if is_positions and is_number:
            yield Fitting(f"{view}.index_fill({dim}, {index}, {VALUE})", doubt)
            return
        for form, _ in self._full_values():
            if is_positions:
                yield Fitting(f"{view}.index_copy({dim}, {index}, {form})", doubt)
            else:
                moved = form if is_number else f"{form}.movedim({dim}, 0)"
                yield Fitting(f"{view}.movedim({dim}, 0).index_put(({index},), {moved}).movedim(0, {dim})", doubt)

    def _index(self, part: Part) -> str:
        text = self.subject.text(part.node)
        return text if part.kind == "tensor" else f"{self.torch}.as_tensor({text})"

    def _put_values(self) -> list[Fitting]:
        """`index_put` broadcasts as a store does, but takes only a tensor."""
        if self.computed:
            return [Fitting(self._cast())]
        if fitting.is_number(self.stored):
            return [Fitting(f"{self.base}.new_full((), {VALUE})")]
        if not fitting.is_tensor(self.site, self.value):
            tensor = f"{self.torch}.as_tensor({VALUE}, dtype={self.base}.dtype, device={self.base}.device)"
            return [Fitting(tensor, "" if fitting.is_presumed_number(self.stored) else LEADING_ONES)]
        if fitting.has_slots_rank(self.site, self.target, self.value):
            return [Fitting(self._cast())]
        return [Fitting(self._cast(), LEADING_ONES), Fitting(f"{self._cast()}.reshape_as({self.slot})", LEADING_ONES)]

    def _full_values(self) -> list[Fitting]:
        if fitting.is_number(self.stored) or self.computed:
            return self._put_values()
        return [Fitting(form.replace(VALUE, self._cast()), doubt) for form, doubt in self._fittings()]

    def _cast(self) -> str:
        buffer = self.subject.value(self.indexed.base)
        if not self.computed:
            return f"{VALUE}.to({self.base}.dtype)" if fitting.needs_cast(self.subject, buffer, self.stored) else VALUE
        node = self.site.node
        operands = [node.value] if isinstance(node, ast.AugAssign) else []
        promotes = any(self.subject.may_promote(buffer, self.subject.value(operand)) for operand in operands)
        return f"{VALUE}.to({self.base}.dtype)" if promotes else VALUE

    def _fills_exactly(self, mask: Part, indexed: Indexed) -> bool:
        """`masked_fill` aligns a mask with the last dimensions, and a store with the first."""
        if len(indexed.selecting) > 1 or self.subject.value(indexed.base).dtype not in (DEFAULT, "bool", "float32"):
            return False
        if mask.dim == -1:
            return not mask.doubt
        if mask.dim == 0 and self._has_base_shape(mask.node):
            return True
        node: ast.expr | None = mask.node
        if isinstance(node, ast.Name):
            node = Bindings.around(self.subject, node).only_value(node.id)
            if len(Bindings.around(self.subject, mask.node).stores.get(self.base, ())) > 1:
                return False
        sides = [node.left, *node.comparators] if isinstance(node, ast.Compare) else []
        leaves = [leaf for side in sides for leaf in fitting.leaves(self.subject, side)]
        return mask.dim == 0 and any(operand_text(self.subject.text(leaf), leaf) == self.base for leaf in leaves)


def _lists_positions(node: ast.expr) -> bool:
    items = node.elts if isinstance(node, ast.List) else []
    return bool(items) and all(isinstance(item, ast.Constant) and type(item.value) is int for item in items)
