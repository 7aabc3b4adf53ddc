"""Calls of what lies outside the project: torch, NumPy, the builtins, and the unknown."""

from __future__ import annotations

import sys
from collections.abc import Callable, Container, Hashable
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from deinplace.analysis.domain.sketches import thaw
from deinplace.analysis.domain.values import (
    A_NUMBER,
    ANY,
    ARRAY,
    BARE,
    BY_ARGUMENT,
    DATA_SIZED,
    DETACHED,
    DEVICE,
    DICT,
    FALSE,
    FRACTION,
    GRAD,
    LEAF,
    LIKELY,
    LIST,
    MAY_BE_ZERO,
    NEGATIVE,
    NONE,
    NOTHING,
    NUMBER,
    OPAQUE,
    PARTIAL,
    PRESUMED,
    REPEATED,
    SCALAR,
    SEQUENTIAL,
    SHARED,
    SOME_SIZES,
    SOMETHING_PLAIN,
    SPARSE,
    SPLIT,
    STRIDED,
    TARGET,
    TENSOR,
    TRUE,
    TUPLE,
    UNSEEN,
    Bound,
    External,
    Instance,
    Obj,
    Value,
    atom,
    fresh,
    holding,
    join,
    join_all,
)
from deinplace.analysis.machine import wrappers
from deinplace.analysis.machine.frame import Call, Frame
from deinplace.analysis.machine.freezing import freeze
from deinplace.analysis.machine.ledger import Event
from deinplace.analysis.models import containers, dtypes, iterables, tensors
from deinplace.symbols.definitions import Function
from deinplace.torchfacts import operators
from deinplace.torchfacts.promotion import EXACT, MIXED, MODEL

Apply = Callable[[Frame, Call], Value]
ALL = sys.maxsize
# Their functions read their arguments, keep none, and return no tensor.
_ONLY_READING = (
    *("os.", "re.", "time.", "warnings.warn", "json.dump"),
    *("torch.jit.is_", "torch.is_", "torch.backends.", "torch._assert", "torch.nn.init.calculate"),
)
# Their result lies in a tensor's memory, and autograd does not count a write to it as one to that tensor.
_SHARE_MEMORY = frozenset(
    {"copy.copy", "torch.from_dlpack", "torch.utils.dlpack.to_dlpack", "torch.utils.dlpack.from_dlpack"}
    | {"numpy.asarray", "numpy.asanyarray", "numpy.ascontiguousarray", "numpy.from_dlpack"}
)
_GIVE_INTEGERS = frozenset({"floor", "ceil", "trunc", "prod", "comb", "perm", "factorial", "gcd", "lcm", "isqrt"})
_SCALAR_MATH = frozenset(
    {"sqrt", "log", "log2", "log10", "exp", "prod", "ceil", "floor", "sin", "cos", "tanh", "power"}
)
# NumPy's other functions may give a scalar, which indexes as an integer does.
_MAKE_ARRAYS = frozenset({"arange", "argsort", "concatenate", "nonzero", "where", "permutation", "zeros", "ones"})


class Model(NamedTuple):
    """What a call does, and the arguments that this accounts for."""

    apply: Apply
    positional: int = 1
    keywords: Container[str] | None = ()
    """None stands for all."""

    def covers(self, call: Call) -> bool:
        others = [given.value for given in call.positional[self.positional :]]
        if self.positional != ALL:
            others += (given.value for given in call.positional if given.starred)
        if self.keywords is not None:
            others += (
                call.more_keywords,
                *(call.keywords[name].value for name in call.keywords if name not in self.keywords),
            )
        return all(value.is_inert for value in others)


def call(frame: Frame, dotted: str, call: Call) -> Value:
    """Calls something from outside the project. Its arguments escape unless a model accounts for them all."""
    model = _model(dotted)
    result = model.apply(frame, call) if model and model.covers(call) else unknown(frame, call)
    if dotted in _SHARE_MEMORY and call.first.value.maybe_tensor:
        frame.lend_memory(join(call.first.value.buffers, result))
    return result


def unknown(frame: Frame, call: Call) -> Value:
    """Calls code that cannot be seen. It may keep, call or hand back anything that its arguments hold."""
    given = join_all(call.values)
    frame.publish(given, doubtful=True)
    containers.hand_over(frame, given)
    if frame.drops(call):  # whether a logger or a recorder keeps a tensor depends on settings that a run need not meet
        frame.keep(Value(objects=frame.tensors_in(given) - given.doubtful), doubtful=False)
    if any(map(wrappers.switch_mode, given.atoms)):
        frame.switch_grad("either")
    inputs = tensors.operand(frame, given)
    traits = LIKELY | frame.gradient_trait if inputs.tensor_like else inputs.traits & frame.gradient_trait | MAY_BE_ZERO
    result = fresh(
        OPAQUE,
        traits | inputs.traits & (STRIDED | DATA_SIZED),
        dtypes.made_unseen([tensors.operand(frame, value) for value in call.values]),
        UNSEEN,
    )
    frame.expose(result.objects)
    return result.with_doubtful(frame.may_hand_back(given))


def supplied(frame: Frame, call: Call) -> Value:
    """Calls what a caller passed in. A run can only guess at it, so what is done for its effect counts as kept."""
    if frame.drops(call):
        frame.keep(join_all(call.values), doubtful=False)
    frame.notes_exposure = False  # a run would only meet a stand-in for it
    result = unknown(frame, call)
    frame.notes_exposure = True
    if tensors.are_passed(frame, call):
        frame.note_supplied_layer()
        first = call.first.value
        return result._replace(dtype=dtypes.made_by_layer(first)) if first.tensor_like else result
    return result.with_doubtful(result.doubtful | {Obj(OPAQUE, SHARED)})  # such as a table that it has cached


@cache
def _model(dotted: str) -> Model | None:
    package, name = dotted.partition(".")[0], dotted.rpartition(".")[2]
    if model := MODELS.get(dotted):
        return model
    if package == "torch" and (apply := _of_torch(dotted, name)):
        return Model(apply, ALL, None)
    if dotted.startswith(_ONLY_READING) and not name[0].isupper():
        return _READS
    if package == "builtins" and name.endswith("Error"):
        return Model(_keeping(SOMETHING_PLAIN), ALL, None)
    if package == "numpy":
        return Model(partial(_numpy, name), ALL, None)
    if package == "math":
        return Model(_number if name in _GIVE_INTEGERS else _fraction, ALL)
    return Model(_rearranged, ALL, None) if package == "einops" else None


def _of_torch(dotted: str, name: str) -> Apply | None:
    if operator := operators.method(name) if dotted.startswith("torch.Tensor.") else operators.function(dotted):
        return lambda frame, call: tensors.apply(frame, operator, call)
    if wrappers.switch_mode(External(dotted.removesuffix(".__enter__"))):
        return partial(_switch, dotted)
    if dotted == f"torch.nn.{name}" and name[0].isupper():
        return partial(_layer, dotted)
    return _initialise if dotted.startswith("torch.nn.init.") and "calculate" not in name else None


def _read(frame: Frame, call: Call) -> Value:
    given = join_all(call.values)
    frame.read_all(given)
    frame.escape(
        given.only(obj for obj in given.objects if isinstance(obj.kind, Bound))._replace(atoms=given.atoms),
        doubtful=True,
    )
    return SOMETHING_PLAIN


def _test(frame: Frame, call: Call) -> Value:
    """Asks for an object's type or members, and neither reads nor calls it."""
    return SOMETHING_PLAIN


def _keeping(result: Value) -> Apply:
    def apply(frame: Frame, call: Call) -> Value:
        frame.keep(join_all(call.values), doubtful=False)
        return result

    return apply


def _number(frame: Frame, call: Call) -> Value:
    given = join_all(call.values)
    frame.read_all(given)
    traits = DATA_SIZED if given.maybe_tensor else given.traits & DATA_SIZED | MAY_BE_ZERO
    return A_NUMBER.with_traits(traits | given.traits & NEGATIVE)


def _fraction(frame: Frame, call: Call) -> Value:
    return _number(frame, call).with_traits(FRACTION)


def _numpy(name: str, frame: Frame, call: Call) -> Value:
    given = join_all(call.values)
    if name in _SCALAR_MATH and not given.has(ARRAY, TENSOR):
        return A_NUMBER.with_traits(MAY_BE_ZERO | FRACTION * (name != "prod") | (PRESUMED if given.objects else 0))
    frame.read_all(given)
    has_axes = name in _MAKE_ARRAYS or "size" in call.keywords or (name == "array" and given.has(LIST, TUPLE))
    return fresh(ARRAY, 0 if has_axes else SCALAR, MIXED).with_doubtful(frame.tensors_in(given))


def _rearranged(frame: Frame, call: Call) -> Value:
    if not call.first.value.objects:
        return unknown(frame, call)
    viewed = tensors.operand(frame, join_all(given.value for given in call.positional))
    return join(viewed.with_traits(LIKELY | STRIDED), fresh(TENSOR))


# Torch


def _layer(dotted: str, frame: Frame, call: Call) -> Value:
    if any(not (obj.is_buffer or obj.kind in (LIST, TUPLE)) for value in call.values for obj in value.objects):
        frame.escape(join_all(call.values), doubtful=True)
    return tensors.build_layer(frame, dotted, call)


def _initialise(frame: Frame, call: Call) -> Value:
    frame.write(Event(None, frame.location), call.first.value)
    return call.first.value


def _switch(dotted: str, frame: Frame, call: Call) -> Value:
    """Calls a gradient switch. `no_grad()` waits to be entered, and `set_grad_enabled` acts at once."""
    if dotted.endswith(("set_grad_enabled", "__enter__")):
        is_certain = frame.function and frame.statement in getattr(frame.function.node, "body", ())
        frame.switch_grad("on" if is_certain and frame.drops(call) and call.first.value == TRUE else "either")
    return atom(External(dotted))


def _sequential(frame: Frame, call: Call) -> Value:
    if len(call.positional) == 1 and call.first.value.has(DICT):
        return containers.mapped(frame, call.first.value, lambda layer: layer, SEQUENTIAL)
    return containers.make(frame, SEQUENTIAL, call.positional, call.node)


def _parameter(frame: Frame, call: Call) -> Value:
    frame.keep(call.first.value, doubtful=False)
    wanted = call.named("requires_grad", ("data", "requires_grad"))
    traits = 0 if wanted and wanted.value == FALSE else GRAD | LEAF
    return fresh(TENSOR, traits, dtypes.in_module(call.first.value, is_parameter=True), SHARED)


def _variable(frame: Frame, call: Call) -> Value:
    wanted = call.keywords.get("requires_grad")
    given = call.first.value
    detached = DETACHED if given.traits & GRAD else 0
    result = given.with_traits(LIKELY | detached, GRAD | LEAF | SPLIT)
    return result.with_traits(GRAD | LEAF, DETACHED) if wanted and wanted.value == TRUE else result


def _sparse(frame: Frame, call: Call) -> Value:
    """Builds a sparse tensor, which may share the memory of its values, and which backward keeps."""
    given = call.named("values", ("indices", "values"))
    values = tensors.operand(frame, given.value) if given else NOTHING
    if not values.tensor_like:
        return unknown(frame, call)
    named = dtypes.named_by(call.keywords["dtype"]) if "dtype" in call.keywords else None
    placed = 0 if "device" in call.keywords else values.traits & BARE
    result = fresh(TENSOR, SPARSE | placed | values.traits & frame.gradient_trait, named or dtypes.of(values))
    if result.traits & GRAD:
        tensors.save_result(frame, "a sparse constructor", result, call)
    parts = join(values, tensors.operand(frame, call.first.value))
    return result.with_doubtful(parts.objects | parts.doubtful)


def _checkpoint(frame: Frame, call: Call) -> Value:
    """Calls a checkpointed function, and keeps its arguments, on which backward calls it again."""
    keywords = {name: given for name, given in call.keywords.items() if name != "use_reentrant"}
    result = frame.invoke(call.first.value, replace(call, positional=call.positional[1:], keywords=keywords))
    for argument in call.positional[1:]:
        frame.keep(tensors.operand(frame, argument.value), doubtful=True)
    return result


def _vmap(frame: Frame, call: Call) -> Value:
    frame.program.sightings.vmapped.update(item for item in call.first.value.atoms if isinstance(item, Function))
    return call.first.value


def _backward(frame: Frame, call: Call) -> Value:
    frame.read_all(join_all(call.values))
    tensors.end_graph(frame, call)
    return NONE


def _gradient(frame: Frame, call: Call) -> Value:
    _backward(frame, call)
    traits = REPEATED | (GRAD if "create_graph" in call.keywords else 0)
    return containers.of_many(frame, TUPLE, fresh(TENSOR, traits, MODEL, UNSEEN))


def _first(frame: Frame, call: Call) -> Value:
    return call.first.value


# Python


def _arithmetic(frame: Frame, call: Call) -> Value:
    if any(argument.value.has(LIST, TUPLE) for argument in call.positional[1:]):  # `sum(lists, [])`
        entries = containers.elements(frame, containers.elements(frame, call.first.value))
        return containers.of_many(
            frame, LIST, join(entries, containers.elements(frame, call.values[1])).with_traits(REPEATED)
        )
    given = tensors.operand(frame, join_all(call.values))
    if not given.maybe_tensor:
        return A_NUMBER.with_traits(given.traits & DATA_SIZED | MAY_BE_ZERO)
    traits = given.traits & (LIKELY | DATA_SIZED | BY_ARGUMENT | frame.gradient_trait)
    dtype = MIXED if dtypes.of(given) in EXACT and len(call.values) > 1 else dtypes.of(given)  # a float may join in
    result = fresh(TENSOR if given.has(TENSOR) else OPAQUE, traits | given.inherited_layout, dtype)
    return join(result, A_NUMBER) if NUMBER in call.first.value.atoms else result


def _sum(frame: Frame, call: Call) -> Value:
    """Calls `sum`, which hands back its start if there is nothing to add."""
    start = call.named("start", ("", "start"))
    if start and start.value.objects:
        return join(_arithmetic(frame, call), start.value.buffers)
    return join(_arithmetic(frame, call), A_NUMBER if containers.may_be_empty(frame, call.first.value) else NOTHING)


def _type(frame: Frame, call: Call) -> Value:
    given = call.first.value
    classes = frozenset(obj.kind.cls for obj in given.objects if isinstance(obj.kind, Instance))
    is_known = given.objects and all(isinstance(obj.kind, Instance) for obj in given.objects)
    return Value(classes) if is_known else join(Value(classes), fresh(OPAQUE, sharing=UNSEEN))


def _introspect(frame: Frame, call: Call) -> Value:
    """Calls `locals`, `eval` or their kin, which can reach every variable."""
    frame.read_variables_later(sorted(frame.scope.local))
    return unknown(frame, call)


def _vars(frame: Frame, call: Call) -> Value:
    return unknown(frame, call) if call.positional else _introspect(frame, call)


def _delete_attribute(frame: Frame, call: Call) -> Value:
    for obj in call.first.value.objects:
        containers.disturb(frame, obj)
    return unknown(frame, call)


def _partial(frame: Frame, call: Call) -> Value:
    obj = Obj(PARTIAL)
    cells: dict[Hashable, Value] = {index: given.value for index, given in enumerate(call.positional[1:])}
    for name, given in call.keywords.items():
        flags = tensors.flags_of(frame, given) if name == "inplace" else ()
        cells[name] = Value(frozenset(flags)) if flags else given.value
    if call.more_keywords is not NOTHING:
        cells[ANY] = call.more_keywords
    frame.state.heap[obj] = {**cells, TARGET: call.first.value}
    return holding(obj)


def _deep_copy(frame: Frame, call: Call) -> Value:
    given = call.first.value
    frame.read_all(given)
    if not given.objects or not given.only_buffers:
        return thaw(freeze(frame, given), None) if given.objects else given
    return fresh(TENSOR if given.has(TENSOR) else OPAQUE, given.traits & (GRAD | LEAF | LIKELY), given.dtype)


def _sized(result: Value) -> Apply:
    return lambda frame, call: result.with_traits(join_all(call.values).traits & DATA_SIZED)


_BUILD_SPARSE = ("torch.sparse_coo_tensor", "torch.sparse.FloatTensor")
_READS = Model(_read, ALL, None)
_READ_ANY_VARIABLE = ("builtins.locals", "builtins.eval", "builtins.exec", "sys._getframe", "inspect.currentframe")
MODELS: dict[str, Model] = {
    "torch.nn.Sequential": Model(_sequential, ALL),
    **{
        f"torch.nn.{name}List": Model(iterables.collection(LIST), 1, ("modules", "values"))
        for name in ("Module", "Parameter")
    },
    **dict.fromkeys(("torch.nn.ModuleDict", "torch.nn.ParameterDict"), Model(iterables.dictionary)),
    **dict.fromkeys(("torch.nn.Parameter", "torch.nn.parameter.Parameter"), Model(_parameter, 2, None)),
    "torch.autograd.Variable": Model(_variable, 2, ("requires_grad", "volatile")),
    **dict.fromkeys(_BUILD_SPARSE, Model(_sparse, 3, ("values", "size", "dtype", "device"))),
    "torch.autograd.backward": Model(_backward, ALL, None),
    "torch.autograd.grad": Model(_gradient, ALL, None),
    "torch.utils.checkpoint.checkpoint": Model(_checkpoint, ALL, None),
    **dict.fromkeys(("torch.vmap", "torch.func.vmap"), Model(_vmap, 3, ("in_dims", "out_dims", "chunk_size"))),
    **dict.fromkeys(("torch.finfo", "torch.iinfo"), Model(_sized(A_NUMBER))),
    "builtins.len": Model(iterables.length),
    "torch.Size": Model(_sized(SOME_SIZES), ALL),
    **dict.fromkeys(("builtins.divmod", "builtins.range"), Model(iterables.counts, ALL)),
    "torch.device": Model(lambda frame, call: atom(DEVICE), 2),
    **dict.fromkeys(("torch.jit.script", "torch.compile"), Model(_first)),
    "torch.nn.DataParallel": Model(_first, 2, ("device_ids",)),
    "tqdm.tqdm": Model(_first, 2, ("desc", "total", "disable")),
    **{f"torch.nn.utils.{name}_norm": Model(_first) for name in ("weight", "spectral")},
    **dict.fromkeys(("builtins.list", "builtins.iter"), Model(iterables.collection(LIST))),
    "builtins.tuple": Model(iterables.collection(TUPLE)),
    **{f"builtins.{name}": Model(iterables.reordered) for name in ("reversed", "sorted", "set")},
    "collections.deque": Model(iterables.reordered, 2, ("maxlen",)),
    **dict.fromkeys(("builtins.dict", "collections.OrderedDict"), Model(iterables.dictionary, 1, None)),
    **dict.fromkeys(("builtins.min", "builtins.max"), Model(iterables.one_of, ALL, ("default",))),
    "builtins.next": Model(iterables.next_entry, 2),
    "builtins.sum": Model(_sum, 2, ("start",)),
    **dict.fromkeys(("builtins.abs", "builtins.pow"), Model(_arithmetic, 2)),
    "builtins.enumerate": Model(iterables.enumerated, 2, ("start",)),
    "builtins.zip": Model(iterables.zipped, ALL),
    "builtins.map": Model(iterables.mapped, ALL),
    "builtins.filter": Model(iterables.filtered, 2),
    "builtins.type": Model(_type),
    "builtins.delattr": Model(_delete_attribute, 2),
    "builtins.vars": Model(_vars),
    **{f"builtins.{name}": Model(_number, 2) for name in ("int", "round", "ord")},
    "builtins.float": Model(_fraction),
    **{f"builtins.{name}": _READS for name in ("bool", "any", "all", "str", "repr", "format", "print")},
    **{f"builtins.{name}": Model(_test, 2) for name in ("isinstance", "issubclass", "hasattr", "callable")},
    **dict.fromkeys(("builtins.id", "builtins.hash"), Model(_keeping(A_NUMBER))),  # a new tensor has another
    **dict.fromkeys(_READ_ANY_VARIABLE, Model(_introspect, ALL, None)),
    **{f"pathlib.{name}": _READS for name in ("Path", "PurePath", "PurePosixPath")},
    "collections.defaultdict": Model(iterables.default_dict),
    "functools.partial": Model(_partial, ALL, None),
    "copy.deepcopy": Model(_deep_copy),
    "typing.cast": Model(lambda frame, call: join_all(call.values[1:]), 2),
}
