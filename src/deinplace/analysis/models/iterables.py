"""The builtins that make, join and take from collections."""

from __future__ import annotations

from collections.abc import Callable, Hashable

from deinplace.analysis.domain.values import (
    A_NUMBER,
    ANY,
    DATA_SIZED,
    DICT,
    LIST,
    MAY_BE_ZERO,
    MAY_SKIP,
    NONE,
    NOTHING,
    ORDER,
    PLAIN,
    REPEATED,
    SOME_SIZES,
    TENSOR,
    TUPLE,
    Constant,
    Obj,
    Value,
    holding,
    join,
    join_all,
)
from deinplace.analysis.machine.frame import Argument, Call, Frame
from deinplace.analysis.models import containers


def collection(kind: Hashable) -> Callable[[Frame, Call], Value]:
    def model(frame: Frame, call: Call) -> Value:
        if not call.positional and not call.keywords:
            return containers.make(frame, kind)
        return containers.mapped(frame, _iterable(frame, call.first.value), lambda entry: entry, kind)

    return model


def _iterable(frame: Frame, value: Value) -> Value:
    """Returns a value with each dict replaced by its keys, which iterating it gives."""
    if not value.has(DICT):
        return value
    keys = join_all(containers.dictionary_keys(frame, obj) for obj in value.objects if obj.kind == DICT)
    return join(value.only(obj for obj in value.objects if obj.kind != DICT), containers.of_many(frame, LIST, keys))


def reordered(frame: Frame, call: Call) -> Value:
    result = collection(LIST)(frame, call)
    for obj in result.objects:
        containers.shuffle(frame, obj)
    return result


def filtered(frame: Frame, call: Call) -> Value:
    """Calls `filter`. With `None` for a function, it leaves out only what may be `None`."""
    result = containers.mapped(frame, call.values[1] if len(call.positional) == 2 else NOTHING, lambda entry: entry)
    if call.first.value != NONE:
        frame.invoke(call.first.value, Call([Argument(containers.elements(frame, result))]))
    for obj in result.objects:
        keys = containers.entry_keys(frame, obj)
        optional = [key for key in keys if call.first.value != NONE or (frame.peek(obj, key) or NONE).atoms]
        containers.make_optional(frame, obj, optional)
    return result.with_traits(DATA_SIZED)


def dictionary(frame: Frame, call: Call) -> Value:
    result = containers.make(frame, DICT)
    update(frame, next(iter(result.objects)), call, surely=True)
    return result


def update(frame: Frame, obj: Obj, call: Call, *, surely: bool) -> None:
    for source in (argument.value for argument in call.positional):
        pairs = source.only(other for other in source.objects if other.kind in (LIST, TUPLE))
        if named := _named_entries(frame, pairs):
            for name, value in named:
                containers.set_item(frame, obj, name, value, surely=surely)
        elif pairs.objects:
            values = containers.mapped(frame, pairs, lambda pair: containers.unpack(frame, pair, 2)[1])
            containers.extend(frame, obj, values, call.node, surely=surely)
        containers.extend(frame, obj, source.only(source.objects - pairs.objects), call.node, surely=surely)
    for name, argument in call.keywords.items():
        containers.set_item(frame, obj, name, argument.value, surely=surely and name not in call.optional)
    if call.more_keywords is not NOTHING:
        frame.put(obj, ANY, call.more_keywords, replace=False)


def _named_entries(frame: Frame, pairs: Value) -> list[tuple[str, Value]]:
    """Returns the entries of a list of pairs, if it is known and spells each key."""
    count = containers.length(frame, *pairs.objects) if len(pairs.objects) == 1 else None
    named = []
    for entry in containers.unpack(frame, pairs, count) if count else ():
        key, value = containers.unpack(frame, entry, 2)
        match [*key.atoms, *key.objects]:
            case [Constant(str(name))]:
                named.append((name, value))
            case _:
                return []
    return named


def pair(frame: Frame, *values: Value) -> Value:
    return containers.make(frame, TUPLE, map(Argument, values))


def enumerated(frame: Frame, call: Call) -> Value:
    return containers.mapped(
        frame, _iterable(frame, call.first.value), lambda entry: pair(frame, A_NUMBER.with_traits(MAY_BE_ZERO), entry)
    )


def zipped(frame: Frame, call: Call) -> Value:
    parts = [containers.elements(frame, argument.value) for argument in call.positional]
    sized = join_all(call.values).traits & DATA_SIZED
    if any(argument.starred for argument in call.positional):
        inner = containers.elements(frame, join_all(parts)).with_traits(REPEATED)
        return containers.of_many(frame, LIST, containers.of_many(frame, TUPLE, inner)).with_traits(sized)
    return containers.of_many(frame, LIST, pair(frame, *parts), is_filled=_are_filled(frame, call.values)).with_traits(
        sized
    )


def mapped(frame: Frame, call: Call) -> Value:
    each = [Argument(containers.elements(frame, argument.value)) for argument in call.positional[1:]]
    result = _called_often(frame, call.first.value, Call(each)).with_traits(REPEATED)
    return containers.of_many(frame, LIST, result, is_filled=_are_filled(frame, call.values[1:]))


def _called_often(frame: Frame, callee: Value, call: Call) -> Value:
    """Calls something any number of times. Two results stand for all, so that a store into one spares the others."""
    states, results = frame.live_states(), []
    for _ in range(2):
        frame.state = frame.state.copy()
        results.append(frame.invoke(callee, call))
        states += frame.live_states()
    frame.resume(states[::-1])
    return join_all(results)


def _are_filled(frame: Frame, sources: list[Value]) -> bool:
    return not any(containers.may_be_empty(frame, source) for source in sources)


def one_of(frame: Frame, call: Call) -> Value:
    """Calls `min` or `max`, which hand back one of the things that they are given."""
    given = join_all(call.values)
    inside = [containers.elements(frame, argument.value) for argument in call.positional]
    if any(argument.starred for argument in call.positional):
        return join_all(inside)
    return given if len(inside) > 1 else join_all([*inside, *(other.value for other in call.keywords.values())])


def next_entry(frame: Frame, call: Call) -> Value:
    for obj in call.first.value.objects:
        containers.disturb(frame, obj)
    return join_all([containers.elements(frame, call.first.value), *call.values[1:]])


def counts(frame: Frame, call: Call) -> Value:
    bounds = join_all(call.values)
    sized = bounds.traits & DATA_SIZED
    # If `n` may be a tensor, `n - 1` is a new one and `n -= 1` is a write.
    may_skip = sized or any(obj.kind == TENSOR or obj in frame.writers for obj in bounds.objects)
    return SOME_SIZES.with_traits(sized | MAY_BE_ZERO | (MAY_SKIP if may_skip else 0))


def length(frame: Frame, call: Call) -> Value:
    given = call.first.value
    frame.ask(given)
    known = given.only(obj for obj in given.objects if not obj.is_buffer)
    may_be_empty = PLAIN in given.atoms or containers.may_be_empty(frame, known)
    return A_NUMBER.with_traits(given.traits & DATA_SIZED | MAY_BE_ZERO * may_be_empty)


def default_dict(frame: Frame, call: Call) -> Value:
    made = _called_often(frame, call.first.value, Call([])) if call.positional else NOTHING
    obj = Obj(DICT)
    frame.state.heap[obj] = {ANY: made, ORDER: containers.EMPTY}
    return holding(obj)
