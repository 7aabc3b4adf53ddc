"""Lists, tuples, dicts and `nn.Sequential`.

An entry's key is its position or name where that is known, else the syntax that put it there.
The cell `ORDER` says which entry may follow which, so that a layer is known not to come first.
"""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Iterable
from typing import Literal, NamedTuple

from deinplace.analysis.domain import pieces
from deinplace.analysis.domain.values import (
    A_NUMBER,
    A_TEXT,
    ANY,
    ANY_ENTRY,
    ARRAY,
    CONTAINERS,
    DATA_SIZED,
    DICT,
    GRAD,
    KEYS,
    LIKELY,
    LIST,
    NOTHING,
    OPAQUE,
    ORDER,
    PLAIN,
    PRESUMED,
    REPEATED,
    SCALAR,
    SEQUENTIAL,
    SIZES,
    SPLIT,
    TENSOR,
    TEXT,
    TUPLE,
    UNSEEN,
    Cell,
    Constant,
    Instance,
    Layer,
    Obj,
    Value,
    fresh,
    holding,
    join,
    join_all,
)
from deinplace.analysis.limits import LONG_LITERAL
from deinplace.analysis.machine.frame import Argument, Frame
from deinplace.syntax.spelling import prefix_of

START, END = "#start", "#end"
Phase = Literal["first", "later", "any"]


class Step(NamedTuple):
    before: Hashable
    after: Hashable


EMPTY = Value(frozenset({Step(START, END)}))
_AT_LEAST_ONE = Value(frozenset({Step(START, ANY), Step(ANY, END)}))


def make(frame: Frame, kind: Hashable, items: Iterable[Argument] = (), site: Hashable = ANY) -> Value:
    items = list(items)
    if len(items) > LONG_LITERAL and not any(item.value.objects or item.starred for item in items):
        return of_many(frame, kind, join_all(item.value for item in items), is_filled=True)
    obj = Obj(kind)
    if not any(item.starred for item in items):
        keys = [START, *range(len(items)), END]
        cells: dict[Hashable, Value] = {position: item.value for position, item in enumerate(items)}
        frame.state.heap[obj] = {ORDER: Value(frozenset(map(Step, keys, keys[1:]))), **cells}
        return holding(obj)
    frame.state.heap[obj] = {ORDER: EMPTY}
    exact = True
    for position, item in enumerate(items):
        if item.starred:
            exact = False
            extend(frame, obj, item.value, (site, position))
        else:
            append(frame, obj, position if exact else (site, position), item.value)
    return holding(obj)


def of_many(frame: Frame, kind: Hashable, value: Value, *, is_filled: bool = False) -> Value:
    """Returns a container of unknown length, which may be empty unless it is said to be filled."""
    obj = Obj(kind)
    frame.state.heap[obj] = {ANY: value, ORDER: _AT_LEAST_ONE} if is_filled else {ANY: value}
    return holding(obj, value.traits & DATA_SIZED)


def steps(frame: Frame, obj: Obj) -> list[Step]:
    keys = entry_keys(frame, obj)
    order = frame.peek(obj, ORDER)
    known = [step for step in order.atoms if isinstance(step, Step)] if order else []
    placed = {step.after for step in known}
    loose = [key for key in keys if key not in placed or key == ANY]
    if not loose:
        return known or [Step(START, END)]
    frame.program.budget.spend(len(loose) * len(keys) // 8)
    anywhere = (step for key in loose for other in keys for step in (Step(key, other), Step(other, key)))
    ends = (step for key in loose for step in (Step(START, key), Step(key, END)))
    return [*{*known, *anywhere, *ends, *([Step(START, END)] if not placed.issuperset(loose) else ())}]


def entry_keys(frame: Frame, obj: Obj) -> list[Hashable]:
    keys = frame.keys(obj)
    if isinstance(obj.kind, Instance):  # its plain attributes are no entries
        order = frame.peek(obj, ORDER) or NOTHING
        placed = {step.after for step in order.atoms if isinstance(step, Step)}
        return [key for key in keys if key in placed or key == ANY]
    return keys


def append(frame: Frame, obj: Obj, key: Hashable, value: Value, *, surely: bool = True) -> None:
    if not isinstance(key, int | str) or key == ANY:
        value = _noting_repeats(frame, obj, value)
    frame.put(obj, key, value, replace=surely and isinstance(key, str) and key != ANY)
    _concatenate(frame, obj, [Step(START, key), Step(key, END)], surely=surely)


def extend(frame: Frame, obj: Obj, source: Value, site: Hashable, *, surely: bool = True) -> None:
    added: list[Step] = []
    for other in source.objects:
        if not is_indexable(frame, other):
            continue
        if isinstance(other.kind, Instance) and frame.program.classes.tuple_fields(other.kind.cls):
            added += _any_number_of(frame, obj, (site, ANY), item(frame, other, ANY))
        add_key(frame, obj, frame.load(other, KEYS) or NOTHING)
        renamed = {
            key: (site, key) if isinstance(key, int) or (key == ANY and obj.kind != DICT) else key
            for key in entry_keys(frame, other)
        }
        frame.program.budget.spend(len(renamed) * len(frame.state.heap.get(obj, ())) // 32)
        added += [Step(START, END)] if ANY in renamed else []
        added += (Step(renamed.get(a, a), renamed.get(b, b)) for a, b in steps(frame, other))
        for key, value in [(key, frame.load(other, key) or NOTHING) for key in renamed]:
            frame.put(obj, renamed[key], _noting_repeats(frame, obj, value), replace=False)
    rest = source.only(other for other in source.objects if not is_indexable(frame, other))._replace(atoms=source.atoms)
    if (loose := elements(frame, rest)) is not NOTHING:
        added += _any_number_of(frame, obj, ANY if obj.kind == DICT else (site, ANY), loose)
    if added:
        _concatenate(frame, obj, added, surely=surely)


def repeat(frame: Frame, obj: Obj, site: Hashable, value: Value) -> None:
    """Appends a value any number of times, or not at all."""
    _concatenate(frame, obj, _any_number_of(frame, obj, (site, ANY), value), surely=True)


def _any_number_of(frame: Frame, obj: Obj, key: Hashable, value: Value) -> list[Step]:
    frame.put(obj, key, value.with_traits(REPEATED), replace=False)
    return [Step(START, key), Step(key, key), Step(key, END), Step(START, END)]


def is_indexable(frame: Frame, obj: Obj) -> bool:
    """Whether its entries are known. Any other object may give whatever it holds."""
    if isinstance(obj.kind, Instance):
        return frame.program.classes.is_container(obj.kind.cls) or bool(
            frame.program.classes.tuple_fields(obj.kind.cls)
        )
    return obj.kind in CONTAINERS


def _concatenate(frame: Frame, obj: Obj, added: list[Step], *, surely: bool) -> None:
    order = frame.peek(obj, ORDER)
    if order is None and not isinstance(obj.kind, Instance):
        return
    old = [step for step in (order or EMPTY).atoms if isinstance(step, Step)]
    lasts, firsts = [a for a, b in old if b == END], [d for c, d in added if c == START]
    frame.program.budget.spend((len(old) + len(added) + len(lasts) * len(firsts)) // 16)
    bridges = (Step(last, first) for last in lasts for first in firsts)
    kept = (step for step in old if step.after != END or not surely)
    inner = (step for step in added if step.before != START)
    frame.put(obj, ORDER, Value(frozenset((*kept, *bridges, *inner))), replace=True)


def _noting_repeats(frame: Frame, obj: Obj, value: Value) -> Value:
    if value.has(TENSOR, OPAQUE):
        mine = value.objects | value.doubtful
        for key in entry_keys(frame, obj):
            other = frame.peek(obj, key) or NOTHING
            if not (mine.isdisjoint(other.objects) and mine.isdisjoint(other.doubtful)):
                return value.with_traits(REPEATED)
    return value


def entries(frame: Frame, obj: Obj, keys: Iterable[Hashable] | None = None) -> Value:
    return join_all(frame.load(obj, key) or NOTHING for key in (entry_keys(frame, obj) if keys is None else keys))


def length(frame: Frame, obj: Obj) -> int | None:
    if obj.kind not in (LIST, TUPLE):
        return None
    keys = frame.keys(obj)
    return len(keys) if set(keys) == set(range(len(keys))) else None


def _from_start(frame: Frame, obj: Obj, key: Hashable) -> Hashable:
    if not isinstance(key, int) or key >= 0 or obj.kind == DICT:
        return key
    return key + count if (count := length(frame, obj)) else ANY


def dictionary_keys(frame: Frame, obj: Obj) -> Value:
    return join(A_TEXT, frame.load(obj, KEYS) or NOTHING)


def add_key(frame: Frame, obj: Obj, key: Value) -> None:
    if key.objects and obj.kind == DICT:
        frame.put(obj, KEYS, key.with_traits(REPEATED), replace=False)


def is_computed(key: Hashable) -> bool:
    """Whether a dict's cell may stand under any key."""
    return key == ANY or not isinstance(key, str)


def keys_for(frame: Frame, obj: Obj, key: Hashable) -> list[Hashable]:
    """Returns the cells that a subscript may mean. `ANY` stands for one that is not a constant."""
    keys = entry_keys(frame, obj)
    key = _from_start(frame, obj, key)
    if key in keys and key != ANY:
        return [key, *(other for other in keys if other == ANY or (obj.kind == DICT and is_computed(other)))]
    return [other for other in keys if other == ANY or key == ANY or not isinstance(other, type(key))] or keys


def item(frame: Frame, obj: Obj, key: Hashable) -> Value:
    if isinstance(obj.kind, Instance) and (names := frame.program.classes.tuple_fields(obj.kind.cls)):
        return entries(frame, obj, [names[key]] if isinstance(key, int) and abs(key) < len(names) else names)
    return entries(frame, obj, keys_for(frame, obj, key))


def set_item(frame: Frame, obj: Obj, key: Hashable, value: Value, *, surely: bool) -> None:
    keys, key = entry_keys(frame, obj), _from_start(frame, obj, key)
    if key in keys and key != ANY and isinstance(key, int | str):
        frame.put(obj, key, value, replace=surely)
    elif key in keys and key != ANY:  # a computed key may be another one each time
        frame.put(obj, key, _noting_repeats(frame, obj, value), replace=False)
    elif isinstance(key, str) and key != ANY:
        append(frame, obj, key, value, surely=surely)
    elif key == 0 and obj.kind == LIST and surely and frame.peek(obj, ORDER):
        first, order = (START, key), _without_first(steps(frame, obj))
        frame.put(obj, first, _noting_repeats(frame, obj, value), replace=False)
        moved = (Step(first if before == START else before, after) for before, after in order)
        frame.put(obj, ORDER, Value(frozenset({Step(START, first), *moved})), replace=True)
    elif obj.kind in (LIST, TUPLE) or isinstance(key, int):
        frame.put(obj, ANY, _noting_repeats(frame, obj, value), replace=False)
    else:
        named = (old for old in keys if not is_computed(old))
        if isinstance(key, ast.Subscript) and any(str(old).startswith(prefix_of(key.slice)) for old in named):
            disturb(frame, obj)  # it may take the place of that entry
        append(frame, obj, key, value, surely=surely)


def rebindable(frame: Frame, obj: Obj, key: Hashable) -> list[Cell]:
    """Returns the cells that `container[key] = ...` renews, provided that no tensor stands in two of them."""
    keys = keys_for(frame, obj, key)
    seen: set[Obj] = set()
    for value in (frame.peek(obj, key) or NOTHING for key in keys):
        if value.traits & REPEATED or not seen.isdisjoint(value.objects | value.doubtful):
            return []
        seen |= value.objects | value.doubtful
    return [(obj, key) for key in keys] if obj.kind != TUPLE else []


def take_from(frame: Frame, *objects: Obj) -> None:
    """Notes that entries may have been taken out of some containers, so that none need be left."""
    for obj in objects:
        if obj.is_buffer:
            continue
        order = frame.peek(obj, ORDER) or NOTHING
        # An argument comes without its order, which the caller has to learn is void.
        if (order.atoms or (obj.argument and obj.kind in CONTAINERS)) and not EMPTY.atoms <= order.atoms:
            frame.put(obj, ORDER, join(order, EMPTY), replace=True)


def hand_over(frame: Frame, value: Value) -> None:
    """Notes that unseen code has had a value, and may have emptied it if it is a list or a dict."""
    take_from(frame, *(obj for obj in value.objects if obj.kind in (LIST, DICT)))


def shuffle(frame: Frame, obj: Obj) -> None:
    """Forgets which entry is where, and whether any is left."""
    take_from(frame, obj)
    keys = frame.keys(obj)
    repeats = 0 if rebindable(frame, obj, ANY) else REPEATED
    frame.put(obj, ANY, entries(frame, obj, keys).with_traits(repeats), replace=False)


def disturb(frame: Frame, obj: Obj) -> None:
    """Notes a change that is not modelled. Only where the entries are layers does their order matter."""
    if obj.is_buffer or not is_indexable(frame, obj):
        return
    held = (inner for key in entry_keys(frame, obj) for inner in (frame.peek(obj, key) or NOTHING).objects)
    if any(isinstance(inner.kind, Layer | Instance) or inner.kind == SEQUENTIAL for inner in held):
        shuffle(frame, obj)


def _without_first(order: Iterable[Step]) -> set[Step]:
    order = set(order)
    firsts = {after for before, after in order if before == START}
    seconds = {Step(START, after) for before, after in order if before in firsts}
    # An entry that no step leads to would count as loose, and so as possibly first.
    kept = {Step(END, first) for first in firsts - {END}} | {step for step in order if step.before != START}
    return kept | seconds


def make_optional(frame: Frame, obj: Obj, keys: Iterable[Hashable]) -> None:
    """Lets the order skip some entries."""
    order = set(steps(frame, obj))
    for key in keys:
        order |= {Step(a, d) for a, b in order if b == key for c, d in order if c == key}
    _forget_positions(frame, obj, order, ANY)


def _forget_positions(frame: Frame, obj: Obj, order: set[Step], site: Hashable) -> None:
    cells = frame.state.heap[obj]
    renamed: dict[Hashable, Hashable] = {
        key: (site, key) for key in cells if isinstance(key, int | str) and key not in (ORDER, ANY)
    }
    moved = Value(frozenset(Step(renamed.get(a, a), renamed.get(b, b)) for a, b in order))
    frame.state.heap[obj] = {**{renamed.get(key, key): value for key, value in cells.items()}, ORDER: moved}


def cut(frame: Frame, obj: Obj, piece: ast.expr) -> None:
    """Makes a copy of a container stand for a slice of it."""
    if not isinstance(piece, ast.Slice) or piece.step:
        shuffle(frame, obj)
        return
    keys = entry_keys(frame, obj)
    order = set(steps(frame, obj))
    if piece.lower and constant_key(piece.lower) == 1:
        order = _without_first(order)
    elif piece.lower:
        order |= {Step(START, key) for key in (*keys, END)}
    order |= {Step(key, END) for key in (START, *keys) if piece.upper}
    _forget_positions(frame, obj, order, piece)


def view_of(frame: Frame, value: Value) -> Value:
    """Returns what subscripting or iterating gives for the parts of a value that are no known container."""
    own = [obj for obj in value.objects if obj.is_buffer]
    result = value.only(own).with_traits(SCALAR, REPEATED) if own else NOTHING
    for obj in own:
        if obj.kind == OPAQUE and ANY in frame.state.heap.get(obj, ()):
            result = join(result, frame.load(obj, ANY) or NOTHING)
    for part in value.atoms:
        if part == SIZES:
            result = join(result, A_NUMBER.with_traits(value.traits & DATA_SIZED))
        elif part == PLAIN:
            result = join(result, A_NUMBER.with_traits(PRESUMED | value.traits & DATA_SIZED))
        elif part == TEXT or (isinstance(part, Constant) and isinstance(part.value, str)):
            result = join(result, A_TEXT)
    return result


def elements(frame: Frame, value: Value, phase: Phase = "any") -> Value:
    frame.program.budget.spend(len(value.objects) ** 2 // 64)
    result = view_of(frame, value)
    if value.traits & GRAD and value.objects and all(obj.kind == TENSOR for obj in value.objects):
        result = result.with_traits(SPLIT)
    elif value.has(OPAQUE) and not value.tensor_like:
        result = result.with_traits(ANY_ENTRY)
    for obj in value.objects:
        if obj.kind == DICT:
            result = join(result, dictionary_keys(frame, obj))
        elif isinstance(obj.kind, Instance) and not frame.program.classes.is_container(obj.kind.cls):
            result = join(result, _from_unknown_iterator(frame, obj))
        elif not obj.is_buffer:
            keys = None
            if phase != "any":
                keys = {after for before, after in steps(frame, obj) if (before == START) == (phase == "first")}
            result = join(result, entries(frame, obj, keys and keys - {END}))
    return result


def _from_unknown_iterator(frame: Frame, obj: Obj) -> Value:
    assert isinstance(obj.kind, Instance)
    if frame.program.classes.tuple_fields(obj.kind.cls):
        return item(frame, obj, ANY)
    frame.read_all(holding(obj))
    return fresh(OPAQUE, GRAD | LIKELY, sharing=UNSEEN).with_doubtful(frame.reachable(holding(obj)))


def may_be_empty(frame: Frame, value: Value) -> bool:
    if value.traits & DATA_SIZED or value.atoms or value.has(OPAQUE, ARRAY):
        return True
    return any(obj.kind != TENSOR and Step(START, END) in steps(frame, obj) for obj in value.objects)


def unpack(frame: Frame, value: Value, count: int) -> list[Value]:
    """Returns the values of `a, b, c = value`."""
    frame.program.budget.spend(len(value.objects) * count // 8)
    parts = [NOTHING] * count
    rest = []
    for obj in value.objects:
        named = isinstance(obj.kind, Instance) and frame.program.classes.tuple_fields(obj.kind.cls)
        if named or length(frame, obj) == count:
            parts = [join(part, item(frame, obj, position)) for position, part in enumerate(parts)]
        elif length(frame, obj) is None:
            rest.append(obj)
    if rest or value.atoms:
        each = elements(frame, value.only(rest)._replace(atoms=value.atoms))
        disjoint = each.traits & SPLIT or all(obj.is_buffer for obj in rest)
        held = [obj for part in (*parts, each) for obj in part.objects]
        group = object() if disjoint and len(held) == len(set(held)) else None
        parts = [
            join(part, each)._replace(piece=pieces.numbered(group, index) if group else None)
            for index, part in enumerate(parts)
        ]
    return parts


def mapped(frame: Frame, value: Value, change: Callable[[Value], Value], kind: Hashable = LIST) -> Value:
    """Returns a new container with `change` applied to each entry, in the same order."""
    results = []
    for obj in value.objects:
        if obj.is_buffer or (isinstance(obj.kind, Instance) and not frame.program.classes.is_container(obj.kind.cls)):
            each = change(elements(frame, value.only([obj]))).with_traits(REPEATED)
            results.append(of_many(frame, kind, each, is_filled=obj.kind == TENSOR))
        else:
            copy = Obj(kind)
            cells = {key: change(frame.load(obj, key) or NOTHING) for key in entry_keys(frame, obj)}
            frame.state.heap[copy] = {**cells, ORDER: Value(frozenset(steps(frame, obj)))}
            results.append(holding(copy))
    if value.atoms and (each := view_of(frame, Value(value.atoms, traits=value.traits))) is not NOTHING:
        results.append(of_many(frame, kind, change(each)))
    return join_all(results).with_traits(value.traits & DATA_SIZED) if results else make(frame, kind)


def constant_key(node: ast.expr) -> Hashable:
    match node:
        case ast.Constant(int(key) | str(key)):
            return key
        case ast.UnaryOp(ast.USub(), ast.Constant(int(key))):
            return -key
    return ANY
