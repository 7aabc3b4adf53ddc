"""Calls of the project's own functions."""

from __future__ import annotations

import ast
from collections.abc import Hashable

from deinplace.analysis.domain import sketches
from deinplace.analysis.domain.sketches import thaw
from deinplace.analysis.domain.values import (
    ANY,
    DICT,
    NONE,
    NOTHING,
    OPAQUE,
    TRUE,
    TUPLE,
    UNSEEN,
    Flag,
    Instance,
    Obj,
    Value,
    atom,
    fresh,
    holding,
    join,
    join_all,
)
from deinplace.analysis.interpreter import relevance
from deinplace.analysis.interpreter.summaries import Replay
from deinplace.analysis.machine.frame import OUTER, Argument, Call, Frame, context_names
from deinplace.analysis.machine.freezing import of_argument
from deinplace.analysis.machine.memo import Unread
from deinplace.analysis.machine.program import Program
from deinplace.analysis.models import containers, externals
from deinplace.symbols.definitions import FLAG_NAME, Class, Function

CACHING_DECORATORS = frozenset({"lru_cache", "cache", "cached_property"})


def bind(frame: Frame, function: Function, call: Call) -> dict[str, Argument]:
    """Returns each parameter's argument."""
    spec, program = function.node.args, frame.program
    bound: dict[str, Argument] = {}
    count = next((index for index, given in enumerate(call.positional) if given.starred), len(call.positional))
    count = min(count, len(function.positional))
    bound.update(zip((parameter.arg for parameter in function.positional), call.positional[:count], strict=False))
    rest = call.positional[count:]
    spread = join_all(containers.elements(frame, item.value) if item.starred else item.value for item in rest)
    keywords = dict(call.keywords)
    for parameter in (*function.positional[count:], *spec.kwonlyargs):
        name = parameter.arg
        given = keywords.pop(name, None)
        if given and name not in call.optional:
            bound[name] = given
            continue
        value = join(given.value if given else NOTHING, program.globals.default(function, name))
        if parameter not in spec.kwonlyargs:
            value = join(value, spread)
        if call.more_keywords is not NOTHING or value is NOTHING:
            value = join(value, thaw(program.globals.any_argument(function, parameter), None))
            value = join(value, call.more_keywords.buffers if call.more_keywords.tensor_like else NOTHING)
        bound[name] = Argument(value)
    if spec.vararg:
        bound[spec.vararg.arg] = Argument(extra := containers.make(frame, TUPLE, rest, call.node))
        if any(given.starred for given in rest):  # the named parameters may use them up
            containers.take_from(frame, *extra.objects)
    if spec.kwarg:
        cells: dict[Hashable, Value] = {name: given.value for name, given in keywords.items()}
        more = Obj(DICT)
        frame.state.heap[more] = cells if call.more_keywords is NOTHING else {**cells, ANY: call.more_keywords}
        bound[spec.kwarg.arg] = Argument(holding(more))
    for name, given in bound.items():
        if given.value == TRUE and given.node and FLAG_NAME.search(name):
            bound[name] = given._replace(value=atom(Flag(given.node if frame.judged else None)))
    return bound


def call_function(frame: Frame, function: Function, call: Call, scope: Value = NOTHING) -> Value:
    if relevance.only_initialises(frame, function, call):
        return NONE
    if not relevance.is_worth_following(frame, function, call):
        return _call_unread(frame, function, call)
    arguments = bind(frame, function, call)
    if function.outer:
        arguments[OUTER] = Argument(scope)
    for argument in arguments.values():
        frame.read_all(argument.value)
    context = tuple(
        of_argument(frame, argument.value) for argument in map(arguments.get, context_names(function)) if argument
    )
    if function.module is not frame.program.target:
        context = tuple(map(sketches.without_detail, context))
    if not (frame.simulated or frame.program.summaries.can_afford(function, context, frame.grad)):
        for item in (item for sketch in context for item in sketches.contents(sketch) if isinstance(item, Class)):
            frame.program.memo.note(Unread(item))
        return _call_unread(frame, function, call.after(Argument(scope)))
    frame.note_call(function)
    summary = frame.program.summaries.get(function, context, frame.grad)
    if summary is None:
        frame.program.memo.note_escape([function])
        return externals.unknown(frame, call.after(Argument(scope)))
    result = Replay(frame, summary, arguments).run(call.node)
    if function.scope.generator or isinstance(function.node, ast.AsyncFunctionDef):  # it runs at a later time
        frame.keep(join_all([scope, *call.values]), doubtful=False)
        frame.keep(result if function.scope.generator else NOTHING, doubtful=False)
    if _is_wrapped(frame.program, function):
        frame.keep(result, doubtful=True)
        result = join(result, externals.unknown(frame, call))
    if not CACHING_DECORATORS.isdisjoint(function.decorators):
        given = join_all(call.values)
        keys = given.only(obj for obj in given.objects if not isinstance(obj.kind, Instance))  # compared by identity
        frame.keep(join(result, keys), doubtful=False)
    return result


def _call_unread(frame: Frame, function: Function, call: Call) -> Value:
    frame.program.memo.note_escape([function])
    switches = (use for use in function.module.uses("set_grad_enabled") if use.is_called and use.definitions)
    if any(isinstance(use.around[1], ast.Expr) for use in switches):
        frame.switch_grad("either")
    sets_any = function.mentions("setattr", "add_module")
    for obj in (obj for value in call.values for obj in value.objects if isinstance(obj.kind, Instance)):
        for key in frame.keys(obj):
            if function.mentions(str(key)):
                frame.escape(frame.load(obj, key) or NOTHING, doubtful=True)
            if sets_any or key in function.scope.attributes_set:
                frame.put(obj, key, fresh(OPAQUE, sharing=UNSEEN), replace=False)
    return externals.unknown(frame, call)


def _is_wrapped(program: Program, function: Function) -> bool:
    """Whether something that is not followed may stand in its place: a decorator, or another definition."""
    if (owner := function.owner) and function.name in owner.redefined:
        return True
    may_be_patched = owner and not function.is_special
    is_patched = may_be_patched and program.surroundings.is_set_from_outside(function.module, function.name)
    return bool(is_patched) or not program.decorators.are_known(function)
