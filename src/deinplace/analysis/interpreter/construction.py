"""Calls of the project's own classes."""

from __future__ import annotations

from deinplace.analysis.domain import sketches
from deinplace.analysis.domain.values import (
    FALSE,
    NONE,
    NOTHING,
    SHARED,
    TARGET,
    TRUE,
    UNSEEN,
    Instance,
    Value,
    fresh,
    join,
    join_all,
)
from deinplace.analysis.interpreter import relevance
from deinplace.analysis.interpreter.functions import bind, call_function
from deinplace.analysis.machine.frame import Argument, Call, Frame
from deinplace.analysis.machine.freezing import freeze
from deinplace.analysis.models import containers, externals, tensors
from deinplace.symbols.definitions import Class
from deinplace.torchfacts.tables import LAYER_CONTAINERS

# They take a field out of the constructor's positional parameters.
_MOVE_FIELDS = ("init", "kw_only", "KW_ONLY", "InitVar")


def construct(frame: Frame, cls: Class, call: Call) -> Value:
    program = frame.program
    if program.classes.is_made_unseen(cls):
        program.memo.note_escape([cls])
        return join(_construct(frame, cls, call), externals.unknown(frame, call))
    return _construct(frame, cls, call)


def _construct(frame: Frame, cls: Class, call: Call) -> Value:
    program = frame.program
    constructor = program.classes.method(cls, "__init__")
    if not program.classes.is_module(cls):
        if any(
            relevance.is_framework(program, base) for base in program.classes.ancestry(cls) if base.module is cls.module
        ):
            program.memo.note_escape([cls, constructor])
            return externals.unknown(frame, call)
        instance = fresh(Instance(cls, None))
        if constructor:
            call_function(frame, constructor, call.after(Argument(instance)))
        else:
            _fill_declared(frame, cls, instance, call)
            if finisher := program.classes.method(cls, "__post_init__"):
                call_function(frame, finisher, Call([Argument(instance)]))
        return instance
    if constructor is None:
        instance = fresh(Instance(cls, None))
        initialise_base(frame, instance, call)
        return instance
    # A module's fields are worked out on demand, from the layers and flags that it is given.
    arguments = bind(frame, constructor, call.after(Argument(NOTHING)))
    context = []
    for parameter in constructor.parameters[1:]:
        value = arguments[parameter.arg].value
        sketch = freeze(frame, value)
        frame.read_all(value)
        frame.keep(Value(objects=frame.tensors_in(value)), doubtful=False)
        is_switch = value in (TRUE, FALSE) and cls.module is program.target  # such as `relu=False`
        if sketches.holds_code(sketch) or (is_switch and parameter.arg in constructor.scope.tested):
            plain = (
                o for o in value.objects if isinstance(o.kind, Instance) and not program.classes.is_module(o.kind.cls)
            )
            frame.keep(value.only(plain), doubtful=False)  # its fields have a second name from now on
            context.append(sketch)
        else:
            frame.keep(value.only(obj for obj in value.objects if not obj.is_buffer), doubtful=False)
            context.append(program.globals.any_argument(constructor, parameter, flags=False))
    frame.note_call(constructor)
    return fresh(Instance(cls, tuple(context)))


def _fill_declared(frame: Frame, cls: Class, instance: Value, call: Call) -> None:
    (obj,) = instance.objects
    bases = [base for base in reversed(frame.program.classes.ancestry(cls)) if base.declared]
    names = list(dict.fromkeys(name for base in bases for name in base.declared))
    is_inherited_plainly = any(not base.node.decorator_list for base in bases) and len(bases) > 1
    if is_inherited_plainly or any(base.module.mentions(base.node, *_MOVE_FIELDS) for base in bases):
        frame.keep(join_all(argument.value for argument in call.positional), doubtful=False)
        obj.sharing = SHARED if call.positional else obj.sharing
        names = []
    known = {**dict(zip(names, call.positional, strict=False)), **call.keywords}
    is_spread = call.more_keywords.objects or any(argument.starred for argument in call.positional)
    if len(call.positional) > len(names) or is_spread:
        externals.unknown(frame, call)
        obj.sharing = UNSEEN
    for name, argument in known.items():
        frame.put(obj, name, argument.value, replace=True)


def initialise_base(frame: Frame, instance: Value, call: Call) -> Value:
    """Calls the `__init__` of a base class from outside the project."""
    for obj in instance.objects:
        bases = frame.program.classes.external_bases(obj.kind.cls) if isinstance(obj.kind, Instance) else []
        for base in bases:
            if base in LAYER_CONTAINERS:
                containers.extend(frame, obj, externals.call(frame, base, call), call.node)
            elif base.startswith("torch.nn.") and base != "torch.nn.Module":
                frame.put(obj, TARGET, tensors.build_layer(frame, base, call), replace=True)
            elif call.positional or call.keywords:
                externals.unknown(frame, call)
    return NONE
