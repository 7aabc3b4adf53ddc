"""Whether a loop fills each row of a new buffer once and in order, so that `append` can build it."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import NamedTuple

from deinplace.syntax.layout import LOOPS
from deinplace.syntax.spelling import names_in
from deinplace.syntax.trees import statements
from deinplace.transforms.editing.sites import Site
from deinplace.transforms.patterns import indexing, loops
from deinplace.transforms.patterns.loops import Counting, LoopNode
from deinplace.transforms.patterns.regions import Region
from deinplace.transforms.patterns.sizes import ONE, ScopeBindings, Sum, constant, plus, product, same
from deinplace.transforms.patterns.steadiness import is_steady

Loops = Sequence[tuple[LoopNode, Counting]]
_PLAIN_KEYWORDS = (None, "dtype", "device", "requires_grad", "fill_value")


class Order(NamedTuple):
    loops: Loops
    """One for each dimension that is filled, the outermost first."""
    has_unset_row: bool = False
    """The first row keeps the value that the allocation gave it."""

    @property
    def descending(self) -> bool:
        return self.loops[0][1].descending


def in_order(region: Region) -> Order | None:
    nest, made = _nest(region), region.allocation
    if not (nest and made) or any(keyword.arg not in _PLAIN_KEYWORDS for keyword in made.call.keywords):
        return None
    bindings = ScopeBindings.around(region.subject, region.loop)
    sizes = [size for dim in region.dims if (size := made.size(bindings, dim)) is not None]
    if len(sizes) < len(nest) or not all(_has_steady_length(region, bindings, loop) for loop, _ in nest):
        return None
    return _of_rows(region, bindings, nest, sizes[0]) if len(nest) == 1 else _of_cells(region, bindings, nest, sizes)


def is_zipped(region: Region) -> bool:
    """Whether `enumerate(zip(...))` fills each row, if no sequence is shorter than the one that counts them."""
    if len(nest := _nest(region)) != 1 or len(region.uses.stores) > 1 or not region.allocation:
        return False
    bindings, (target,) = ScopeBindings.around(region.subject, region.loop), region.uses.stores.values()
    size = region.allocation.size(bindings, region.dims[0])
    match region.loop:
        case ast.For(iter=ast.Call(ast.Name("enumerate"), [ast.Call(ast.Name("zip"), items)])) if size is not None:
            is_counted = same(_row(region, bindings, target), _counter(bindings, nest[0][1], target))
            return is_counted and any(same(bindings.size(each, 0), size) for each in items)
    return False


def _nest(region: Region) -> Loops:
    """Returns the loops around the last store, if it runs once in each of their steps and fills a whole row."""
    subject, stores = region.subject, region.uses.stores
    if not isinstance(region.loop, LOOPS) or region.uses.asks_shape:
        return []
    if any(isinstance(node, ast.Break | ast.Continue) for node in statements(region.loop.body)):
        return []
    if not all(_is_whole_store(region, site) for site in stores):
        return []
    bindings = ScopeBindings.around(subject, region.loop)
    inner: ast.AST = max(stores, key=lambda site: site.node.lineno).statement
    nest: list[tuple[LoopNode, Counting]] = []
    for _ in region.dims:
        loop = subject.parents[inner]
        if not isinstance(loop, LOOPS) or loop.orelse or not (counting := loops.counting(subject, loop)):
            return []
        recounted = [s for s in bindings.stores[counting.name] if loop.lineno < s.lineno <= (loop.end_lineno or 0)]
        if len(recounted) > isinstance(loop, ast.While):
            return []
        nest.insert(0, (inner := loop, counting))
    return nest if inner is region.loop else []


def _is_whole_store(region: Region, site: Site) -> bool:
    """Whether it is `x[i] = v`, `x[i] = h = v` or `x[i], h = v`."""
    target, statement = region.uses.stores[site], site.statement
    if not isinstance(statement, ast.Assign) or sum(each.statement is statement for each in region.uses.stores) > 1:
        return False
    match statement.targets:
        case [ast.Tuple(parts)]:
            is_plain = target in parts
        case parts:
            is_plain = target in parts and all(each is target or isinstance(each, ast.Name) for each in parts)
    keeps_index = names_in(target).isdisjoint(names_in(statement, ast.Store))
    return is_plain and keeps_index and len(indexing.parse(region.subject, target).selecting) == len(region.dims)


def _has_steady_length(region: Region, bindings: ScopeBindings, loop: LoopNode) -> bool:
    """Whether what a loop runs over stays as it was when the rows were counted."""
    made = region.allocation
    assert made
    over = loop.iter if not isinstance(loop, ast.While) else getattr(loop.test, "comparators", [loop.test])[0]
    is_read_once = loop is region.loop and isinstance(loop, ast.For) and "enumerate" not in names_in(over)
    measures = _with_values(region, bindings, [over])
    counts = _with_values(region, bindings, made.sizes)[len(made.sizes) :]
    start = min([made.statement.lineno, *(node.lineno for node in (*counts, *measures))])
    # What is counted before an outer loop has to last through all its steps.
    around = [each for each in region.subject.ancestors(region.loop) if isinstance(each, LOOPS) and each.lineno > start]
    end: ast.stmt | ast.expr = around[-1] if around else over if is_read_once else region.loop
    operands = (
        node for measure in measures for node in ast.walk(measure) if isinstance(node, ast.Name | ast.Attribute)
    )
    return all(is_steady(region.subject, node, max(start, _bound_at(bindings, node) + 1), end) for node in operands)


def _with_values(region: Region, bindings: ScopeBindings, roots: Sequence[ast.expr]) -> list[ast.expr]:
    """Returns some expressions, and then the values of the numbers that they name."""
    found = list(roots)
    for root in found:
        values = filter(None, map(bindings.only_value, sorted(names_in(root))))
        found += [value for value in values if value not in found and region.subject.value(value).is_presumed_number]
    return found


def _bound_at(bindings: ScopeBindings, node: ast.expr) -> int:
    """Returns the line of the last binding of its variables. Sums already tell that from earlier ones."""
    stores = (store for name in names_in(node) for store in bindings.stores.get(name, ()))
    return max((store.lineno for store in stores if store.lineno < node.lineno), default=0)


def _of_rows(region: Region, bindings: ScopeBindings, nest: Loops, size: Sum) -> Order | None:
    subject, stores, counting = region.subject, region.uses.stores, nest[0][1]
    *seeds, site = sorted(stores, key=lambda site: site.node.lineno)
    (part,) = region.row_parts(indexing.parse(subject, stores[site]))
    counter = _counter(bindings, counting, site.node)
    if isinstance(part.node, ast.Slice):
        return Order(nest) if not seeds and _tiles(bindings, part.node, counting, counter, size) else None
    offset = constant(plus(bindings.sum(part.node), counter, -1))
    if offset is None or counting.step or not same(plus(counting.stop, ONE, offset), size):
        return None
    first = constant(plus(counting.start, ONE, offset))
    is_unset = first == 1 and not seeds and size[""] > 0  # only `n + 1` surely has a first row
    if first != len(seeds) + is_unset or (counting.descending and (first or region.uses.reads)):
        return None
    block = subject.block_of(region.loop)
    for row, seed in enumerate(seeds):
        if seed.statement not in block or constant(_row(region, bindings, stores[seed])) != row:
            return None
    position = plus(counter, ONE, offset)
    ready = [0] if is_unset else [seed.statement.end_lineno or 0 for seed in seeds]
    filled = all(_is_filled(region, bindings, read, site, position, ready) for read in region.uses.reads)
    return Order(nest, is_unset) if filled else None


def _of_cells(region: Region, bindings: ScopeBindings, nest: Loops, sizes: Sequence[Sum]) -> Order | None:
    """Returns the order of two nested loops that go through neighbouring dimensions, cell by cell."""
    target, *others = region.uses.stores.values()
    if others or region.uses.reads or region.dims[1] != region.dims[0] + 1:
        return None
    parts = region.row_parts(indexing.parse(region.subject, target))
    is_covered = all(
        same(bindings.sum(part.node), _counter(bindings, counting, target))
        and constant(counting.start) == 0
        and same(counting.stop, size)
        and not (counting.step or counting.descending or isinstance(loop, ast.While))
        for part, (loop, counting), size in zip(parts, nest, sizes, strict=True)
    )
    return Order(nest) if is_covered else None


def _counter(bindings: ScopeBindings, counting: Counting, at: ast.stmt | ast.expr) -> Sum:
    return bindings.sum(ast.Name(counting.name, ast.Load(), lineno=at.lineno))


def _row(region: Region, bindings: ScopeBindings, node: ast.Subscript) -> Sum:
    return bindings.sum(region.row_parts(indexing.parse(region.subject, node))[0].node)


def _is_filled(
    region: Region, bindings: ScopeBindings, read: ast.Subscript, store: Site, position: Sum, ready: list[int]
) -> bool:
    """Whether a row is in the list when it is read. `ready` has the lines after which the first rows are."""
    row = _row(region, bindings, read)
    if (fixed := constant(row)) is not None:
        return 0 <= fixed < len(ready) and read.lineno > ready[fixed]
    back = constant(plus(position, row, -1))
    if back is None or region.loop not in region.subject.ancestors(read):
        return False
    return 0 < back <= len(ready) or (back == 0 and read.lineno > (store.statement.end_lineno or 0))


def _tiles(bindings: ScopeBindings, piece: ast.Slice, counting: Counting, counter: Sum, size: Sum) -> bool:
    """Whether the slices lie side by side and cover the dimension."""
    if piece.step or not (piece.lower and piece.upper) or counting.descending or constant(counting.start) != 0:
        return False
    upper = bindings.value_for(piece.upper) or piece.upper if isinstance(piece.upper, ast.Name) else piece.upper
    match upper:
        case ast.Call(ast.Name("min"), [one, other]) if any(same(bindings.sum(n), size) for n in (one, other)):
            upper = other if same(bindings.sum(one), size) else one
    lower = bindings.sum(piece.lower)
    width = plus(bindings.sum(upper), lower, -1)
    if counting.step:
        return same(lower, counter) and same(width, bindings.sum(counting.step)) and same(counting.stop, size)
    return same(lower, product(counter, width)) and same(product(counting.stop, width), size)
