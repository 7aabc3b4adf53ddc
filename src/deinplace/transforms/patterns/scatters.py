"""The out-of-place spellings of a store, as templates around the stored value."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from itertools import islice

from deinplace.analysis.facts import Kind
from deinplace.records.reasons import ReasonKind
from deinplace.syntax.precedence import as_atom
from deinplace.syntax.spelling import last_name
from deinplace.torchfacts.promotion import LONG, POSITIONS
from deinplace.transforms.cst.template import VALUE
from deinplace.transforms.editing.sites import Site
from deinplace.transforms.patterns import casts, fitting, indexing, joins, loops, operands
from deinplace.transforms.patterns.fitting import Fitting
from deinplace.transforms.patterns.indexing import Indexed, Part

MAX_SCATTERS = 6
LEADING_ONES = ReasonKind.LEADING_ONES()


class Scatter:
    """Spells `target = value`. `computed` says that the value is the slot's own update, as in `+=`."""

    def __init__(self, site: Site, target: ast.Subscript, value: ast.expr | None, *, computed: bool) -> None:
        self.site, self.subject, self.target, self.value, self.computed = site, site.subject, target, value, computed
        self.indexed = indexing.parse(self.subject, target)
        self.whole = self.base = self.subject.text(self.indexed.base)
        self.slot = self.subject.text(target)
        self.torch = self.subject.names.torch[0]
        self.stored = fitting.stored_value(site)

    def within(self, row: str, row_parts: list[Part]) -> Scatter:
        """Makes it a store into one row, which has its own name."""
        self.indexed = self.indexed._replace(parts=tuple(indexing.renumbered(self.indexed.parts, row_parts)))
        self.base, self.slot = row, row + indexing.spelled(self.subject, self.indexed.parts)
        return self

    def fills_any_index(self) -> bool:
        """Whether it stores a plain number under an index of which nothing is known."""
        is_number = not self.computed and self.stored.is_number and isinstance(self.site.statement, ast.Assign)
        return is_number and self._takes_any_number() and self._is_left_to_callers()

    def _is_left_to_callers(self) -> bool:
        """Whether the index may be a tuple, an empty list or an array of int8, which only a store takes."""
        return any(part.may_be_tuple or indexing.may_be_sequence(self.subject, part) for part in self.indexed.parts)

    def _takes_any_number(self) -> bool:
        return casts.fills_with(self.subject, self.indexed.base, self.value)

    def spellings(self) -> Iterator[Fitting]:
        indexed = self.indexed
        if any(part.kind == "other" or self._may_be_an_empty_list(part) for part in indexed.parts):
            return
        if self._is_left_to_callers():
            return
        match indexed.advanced:
            case [part] if part.dim != 0 and indexing.may_be_int(self.subject, part):
                if not (with_integer := indexing.as_integer(self.subject, indexed, part)):
                    return  # no spelling takes both an integer and a tensor
                yield from islice(self._spellings(with_integer), 2)
        best, others = self._for_complex(indexed)
        yield from best
        yield from self._spellings(indexed)
        yield from others

    def _may_be_an_empty_list(self, part: Part) -> bool:
        """Whether `as_tensor` may make floats of an index. It can be given no dtype, since the list may hold bools."""
        value = self.subject.value(part.node)
        return value.may_be(Kind.LIST) and value.may_be_zero and not loops.collects_counters(self.subject, part.node)

    def _for_complex(self, indexed: Indexed) -> tuple[list[Fitting], list[Fitting]]:
        """Returns the spellings that also take complex tensors: any that reads better than a scatter, and the rest."""
        if len(indexed.selecting) != 1 or indexed.advanced:
            return [], []
        (part,) = indexed.selecting
        if self.computed and (steps := joins.steps(self.torch, self.base, part)):
            return [], [Fitting(f"{self.base}.index_copy({part.dim}, {steps}, {self._cast()})", keeps_layout=False)]
        stretch, is_plain = joins.stretch(self.subject, part), self.stored.is_number or self._cast() == VALUE
        if not (stretch and (stretch.is_at_an_end or is_plain)):
            return [], []
        joined = self._joined(stretch, drops_axis=part.kind == "int")
        count = sum(stretch.is_at_an_end and is_plain and "_as(" not in each.template for each in joined[:1])
        return joined[:count], joined[count:]

    def _joined(self, stretch: joins.Stretch, *, drops_axis: bool) -> list[Fitting]:
        """Returns the spellings with `torch.cat`, which neither casts nor moves the stored value."""
        if self.computed:
            values = [Fitting(self._cast())]
        elif self.stored.is_number:
            part, drops_axis = stretch.part_of(self.base), False
            values = fitting.fittings(self.site, self.target, self.value, part, self.whole)
        else:
            values = self._converted()
        if not drops_axis:  # a scatter refuses a value that is too narrow, and `cat` would give a shorter axis
            values = [each for each in values if not each.doubt or "_as(" in each.template]
        axis = f".unsqueeze({stretch.dim})" if drops_axis else ""
        return [
            Fitting(stretch.joined(self.torch, self.base, value + axis), doubt, keeps_layout=False)
            for value, doubt, _ in values
        ]

    def _spellings(self, indexed: Indexed) -> Iterator[Fitting]:
        basic = [part for part in indexed.selecting if part not in indexed.advanced]
        # In this order, taking out one dimension does not renumber those still to come.
        basic.sort(key=lambda part: (part.dim >= 0, -part.dim if part.dim >= 0 else part.dim))
        views = [self.base + indexing.spelled(self.subject, basic[:count]) for count in range(len(basic) + 1)]
        doubt = indexed.doubt
        if indexed.advanced:
            inner = self._advanced(views[-1], indexed, [part for part in basic if part.kind == "int"])
            if basic and any(map(self._may_be_mask, indexed.advanced)):
                doubt = doubt or ReasonKind.MASK_MAY_BE_WIDE()
        else:
            # These scatters cast by themselves, but cannot take a gradient back to another device.
            moves = not self.computed and casts.may_move(self.subject, indexed.base, self.stored)
            inner = iter(self._converted() if moves else self._fittings())
        if (basic or not indexed.selecting) and casts.works_on_complex(self.subject, indexed.base):
            return
        for template, own_doubt, keeps_layout in inner:
            for view, part in reversed(list(zip(views, basic, strict=False))):
                template = self._basic(view, part, template)
            if not indexed.selecting:
                template = f"{self.base}.slice_scatter({template})"
            yield Fitting(template, own_doubt or doubt, keeps_layout or bool(basic))

    def _fittings(self) -> list[Fitting]:
        if self.computed:
            return [Fitting(VALUE)]
        return fitting.fittings(self.site, self.target, self.value, self.slot, self.whole)

    def _converted(self) -> list[Fitting]:
        cast = self._cast() if fitting.is_tensor(self.site, self.value) else VALUE
        return [Fitting(form.replace(VALUE, cast), doubt) for form, doubt, _ in self._fittings()]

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
        listed = f"({', '.join(indices)}{',' if len(indices) == 1 else ''})"
        is_number = not self.computed and self.stored.is_number
        if is_number and len(parts) == 1 and parts[0].is_mask and self._fills_exactly(parts[0], indexed):
            yield Fitting(f"{view}.masked_fill({self._moved(parts[0])}, {VALUE})", keeps_layout=False)
            if casts.layout_doubt([self.site]):
                yield Fitting(f"{view}.index_put({listed}, {self._put_values()[0].template})")
        elif dims == list(range(len(parts))):
            covers = len(indexed.selecting) == 1 and parts[0].is_mask and self._has_base_shape(parts[0].node)
            mask = self._moved(parts[0])
            if covers and (source := self._selected_from()):
                yield Fitting(f"{self.torch}.where({mask}, {source}, {self.base})", keeps_layout=False)
            yield from (Fitting(f"{view}.index_put({listed}, {form})", doubt) for form, doubt, _ in self._put_values())
            if covers and not is_number:  # unlike `index_put`, it takes a tensor with no dimensions
                yield Fitting(
                    f"{view}.masked_scatter({mask}, {self._cast()})", fitting.MAY_BROADCAST, keeps_layout=False
                )
        elif len(parts) == 1 and self._is_positions(parts[0]) and (not is_number or self._takes_any_number()):
            yield from self._along(view, parts[0], dims[0], is_number=is_number)
        elif min(dims) >= 0:
            # Unlike the method, the operator takes None for a whole dimension, as the store itself does.
            gapped = ", ".join(dict(zip(dims, indices, strict=True)).get(dim, "None") for dim in range(dims[-1] + 1))
            apart = ReasonKind.INDEX_MAY_BE_SCALAR() if dims[-1] - dims[0] >= len(dims) else None
            for form, doubt, _ in self._put_values():
                yield Fitting(f"{self.torch}.ops.aten.index_put({view}, [{gapped}], {form})", doubt or apart)
        elif dims == list(range(dims[0], dims[0] + len(dims))) and not any(map(self._may_be_mask, parts)):
            # A mask would take as many of the last axes as it has.
            front, there = (0, dims[0]) if len(dims) == 1 else (tuple(range(len(dims))), tuple(dims))
            for form, *_ in self._full_values():
                moved = form if is_number else f"{form}.movedim({dims[-1]}, 0)"
                put = f"{view}.movedim({there}, {front}).index_put({listed}, {moved})"
                yield Fitting(f"{put}.movedim({front}, {there})", ReasonKind.INDEX_MAY_BE_WIDE())

    def _has_base_shape(self, mask: ast.expr) -> bool:
        """Whether an index is as large as the tensor. It cannot be larger, so it is enough that it is made of it."""
        return self._has_same_source(mask) or operands.is_made_of(self.site, mask, self.base)

    def _has_same_source(self, node: ast.expr) -> bool:
        source = operands.shape_source(self.subject, node)
        return source is not None and source == operands.shape_source(self.subject, self.indexed.base)

    def _selected_from(self) -> str | None:
        """Returns `2 * y` for `x[m] = 2 * y[m]`, if `where` can compute that outside the mask with no NaN gradient."""
        statement, value = self.site.statement, self.value
        if isinstance(statement, ast.AugAssign) and statement is self.site.node:
            value = ast.BinOp(self.target, statement.op, statement.value)
        elif getattr(statement, "targets", None) != [self.target]:  # another store may come between
            return None
        whole = self._unmasked(value) if value and self._cast() == VALUE else None
        return ast.unparse(whole) if whole and not operands.is_literal(whole) else None

    def _unmasked(self, node: ast.expr) -> ast.expr | None:
        match node:
            case ast.Subscript(ast.Name(name) as tensor, index) if ast.dump(index) == ast.dump(self.target.slice):
                return tensor if name == self.base or self._has_same_source(tensor) else None
            case ast.UnaryOp(ast.USub() as op, operand) if inner := self._unmasked(operand):
                return ast.UnaryOp(op, inner)
            case ast.BinOp(left, op, right) if (first := self._unmasked(left)) and (second := self._unmasked(right)):
                is_scaled = isinstance(op, ast.Mult) and any(map(operands.is_literal, (left, right)))
                return ast.BinOp(first, op, second) if is_scaled or isinstance(op, ast.Add | ast.Sub) else None
        return node if operands.is_literal(node) else None

    def _may_be_mask(self, part: Part) -> bool:
        if last_name(part.node) == "range" and isinstance(part.node, ast.Call):
            return False
        return part.kind == "convertible" or self.subject.value(part.node).dtype not in (POSITIONS, LONG)

    def _is_positions(self, part: Part) -> bool:
        """Whether it holds integers, none of them negative."""
        return self.subject.value(part.node).dtype == POSITIONS or _lists_positions(part.node)

    def _along(self, view: str, part: Part, dim: int, *, is_number: bool) -> Iterator[Fitting]:
        index, text = self._moved(part), self.subject.text(part.node)
        if isinstance(part.node, ast.List):
            index = f"{self.torch}.tensor({text}, device={self.base}.device)"
        doubt = ReasonKind.NAMED_INDEX_MAY_BE_WIDE(text)
        if is_number:
            yield Fitting(f"{view}.index_fill({dim}, {index}, {VALUE})", doubt, keeps_layout=False)
        else:
            for form in self._full_values():
                yield Fitting(f"{view}.index_copy({dim}, {index}, {form.template})", doubt, keeps_layout=False)

    def _moved(self, part: Part) -> str:
        """Returns an index on the tensor's device. Only a store and `index_put` take one from the CPU."""
        index = self._index(part)
        if part.kind == "tensor" and not self._is_tensor(part):
            return f"{index.removesuffix(')')}, device={self.base}.device)"
        if casts.may_move(self.subject, self.indexed.base, self.subject.value(part.node)):
            return f"{as_atom(index, part.node) if part.kind == 'tensor' else index}.to({self.base}.device)"
        return index

    def _is_tensor(self, part: Part) -> bool:
        """Whether an index is shown to be a tensor. A store also takes an array or a list as its mask."""
        origins = [self.subject.value(origin) for origin in operands.origins_of(self.subject, part.node)]
        is_given = bool(origins) and all(origin.may_be(Kind.UNKNOWN) for origin in origins)
        return part.kind == "tensor" and (not is_given or self._has_base_shape(part.node))

    def _index(self, part: Part) -> str:
        text = self.subject.text(part.node)
        if isinstance(part.node, ast.Call) and indexing.is_range(part.node):
            end, *more = part.node.args
            if more or self.subject.value(end).may_be_zero:  # `arange` refuses an end that lies before the start
                return f"{self.torch}.as_tensor({text}, dtype={self.torch}.long)"
            return f"{self.torch}.arange{text.removeprefix('range')}"
        if self._is_tensor(part):
            return text
        # Without the dtype, an empty list would give floats.
        dtype = f", dtype={self.torch}.long" if loops.collects_counters(self.subject, part.node) else ""
        return f"{self.torch}.as_tensor({text}{dtype})"

    def _put_values(self) -> list[Fitting]:
        """Returns the forms of the value for `index_put`, which broadcasts as a store does but takes only a tensor."""
        if self.computed:
            return [Fitting(self._cast())]
        if self.stored.is_number:
            return [Fitting(f"{self.base}.new_full((), {VALUE})")]
        if not fitting.is_tensor(self.site, self.value):
            tensor = f"{self.torch}.as_tensor({VALUE}, dtype={self.base}.dtype, device={self.base}.device)"
            return [Fitting(tensor, None if self.stored.is_presumed_number else LEADING_ONES)]
        if fitting.has_slots_rank(self.site, self.target, self.value):
            return [Fitting(self._cast())]
        return [Fitting(self._cast(), LEADING_ONES), Fitting(f"{self._cast()}.squeeze(0)", LEADING_ONES)]

    def _full_values(self) -> list[Fitting]:
        if self.stored.is_number or self.computed:
            return self._put_values()
        return self._converted()

    def _cast(self) -> str:
        subject, buffer, node = self.subject, self.indexed.base, self.site.node
        if not self.computed:
            return VALUE + casts.conversion(subject, buffer, self.stored, self.whole, self.value)
        promotes = isinstance(node, ast.AugAssign) and casts.may_promote(
            subject, buffer, subject.value(node.value), node.value
        )
        return f"{VALUE}.to({self.whole}.dtype)" if promotes else VALUE

    def _fills_exactly(self, mask: Part, indexed: Indexed) -> bool:
        """Whether `masked_fill` does the same. It aligns a mask with the last dimensions, a store with the first."""
        if len(indexed.selecting) > 1 or not self._takes_any_number():
            return False
        if mask.dim == -1:
            return not mask.doubt
        return mask.dim == 0 and self._has_base_shape(mask.node)


def _lists_positions(node: ast.expr) -> bool:
    items = node.elts if isinstance(node, ast.List) else []
    return bool(items) and all(isinstance(item, ast.Constant) and type(item.value) is int for item in items)
