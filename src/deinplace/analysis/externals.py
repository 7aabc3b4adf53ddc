"""Calls of what lies outside the project: torch, NumPy, the builtins, and the unknown."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import replace

from deinplace.analysis import containers, dtypes, operators, tensors
from deinplace.analysis.definitions import Function
from deinplace.analysis.frame import Argument, Call, Frame
from deinplace.analysis.ledger import Event
from deinplace.analysis.values import (
    A_NUMBER,
    ANY,
    ARRAY,
    DATA_SIZED,
    DEFAULT,
    DETACHED,
    DICT,
    GRAD,
    LEAF,
    LIKELY,
    LIST,
    MIXED,
    NONE,
    NOTHING,
    OPAQUE,
    ORDER,
    PARTIAL,
    PRESUMED,
    REPEATED,
    SEQUENTIAL,
    SHARED,
    SOME_SIZES,
    SOMETHING_PLAIN,
    SPLIT,
    TARGET,
    TENSOR,
    TRUE,
    TUPLE,
    UNSEEN,
    Obj,
    Value,
    fresh,
    holding,
    join,
    join_all,
)

Model = Callable[[Frame, Call], Value]
LAYER_CONTAINERS = frozenset(f"torch.nn.{name}" for name in ("Sequential", "ModuleList", "ModuleDict"))
# Modules whose functions read their arguments, keep none, and return no tensor.
_PLAIN_MODULES = frozenset({"math", "os", "re", "time", "logging", "warnings", "json", "typing", "sys", "inspect"})
_NUMBERS = frozenset({"int", "float", "round", "ord", "id", "hash"})
_PLAIN = frozenset(
    {"bool", "any", "all", "str", "repr", "format", "print", "isinstance", "issubclass", "hasattr", "callable", "type"}
)
_SCALAR_MATH = frozenset(
    {"sqrt", "log", "log2", "log10", "exp", "prod", "ceil", "floor", "sin", "cos", "tanh", "power"}
)


def call(frame: Frame, dotted: str, call: Call) -> Value:
    if model := MODELS.get(dotted):
        return model(frame, call)
    package, name = dotted.partition(".")[0], dotted.rpartition(".")[2]
    if package == "torch":
        return _torch(frame, dotted, name, call)
    given = join_all(call.values)
    if (package == "builtins" and name in _NUMBERS) or package == "math":
        return A_NUMBER.with_traits(DATA_SIZED if given.maybe_tensor else given.traits & DATA_SIZED)
    if package in _PLAIN_MODULES or (package == "builtins" and (name in _PLAIN or name.endswith("Error"))):
        frame.read_all(given)
        if name.endswith("Error"):
            frame.keep(given, doubtful=False)
        return SOMETHING_PLAIN
    if package == "numpy":
        if name in _SCALAR_MATH and not given.has(ARRAY, TENSOR):
            return A_NUMBER.with_traits(PRESUMED * bool(given.objects))
        shared = tensors.operand(frame, given)
        return fresh(ARRAY, dtype=MIXED).with_doubtful(shared.objects | shared.doubtful)
    if package == "einops" and call.first.value.objects:
        viewed = tensors.operand(frame, call.first.value)
        return join(viewed.with_traits(LIKELY), fresh(TENSOR))
    return unknown(frame, call)


def unknown(frame: Frame, call: Call) -> Value:
    given = join_all(call.values)
    frame.keep(given, doubtful=True)
    frame.escape(given, doubtful=True)
    inputs = tensors.operand(frame, given)
    private = frozenset(obj for obj in inputs.objects | inputs.doubtful if obj.sharing != SHARED)
    traits = LIKELY | GRAD * (frame.grad != "off") if inputs.tensor_like else inputs.traits & GRAD
    return fresh(OPAQUE, traits, sharing=UNSEEN).with_doubtful(private)


def _torch(frame: Frame, dotted: str, name: str, call: Call) -> Value:
    operator = operators.method(name) if dotted.startswith("torch.Tensor.") else operators.function(dotted)
    if operator:
        return tensors.apply(frame, operator, call)
    if dotted.startswith("torch.nn.") and name[0].isupper():
        if any(not (obj.is_buffer or obj.kind in (LIST, TUPLE)) for value in call.values for obj in value.objects):
            frame.escape(join_all(call.values), doubtful=True)
        return tensors.build_layer(frame, dotted, call)
    if dotted.startswith("torch.nn.init.") and "calculate" not in name:
        frame.write(Event(None, frame.location), call.first.value)
        return call.first.value
    if dotted.startswith(
        ("torch.jit.is_", "torch.is_", "torch.cuda.", "torch.backends.", "torch._assert", "torch.nn.init.")
    ):
        return SOMETHING_PLAIN
    return unknown(frame, call)


# Torch


def _sequential(frame: Frame, call: Call) -> Value:
    if len(call.positional) == 1 and call.first.value.has(DICT):
        return containers.mapped(frame, call.first.value, lambda layer: layer, SEQUENTIAL)
    return containers.make(frame, SEQUENTIAL, call.positional, call.node)


def _parameter(frame: Frame, call: Call) -> Value:
    frame.keep(call.first.value, doubtful=False)
    return fresh(TENSOR, GRAD | LEAF, dtypes.of(call.first.value) or DEFAULT, SHARED)


def _variable(frame: Frame, call: Call) -> Value:
    wanted = call.keywords.get("requires_grad")
    given = call.first.value
    detached = DETACHED * bool(given.traits & GRAD)
    result = given.with_traits(LIKELY | detached, GRAD | LEAF | SPLIT)
    return result.with_traits(GRAD | LEAF, DETACHED) if wanted and wanted.value == TRUE else result


def _checkpoint(frame: Frame, call: Call) -> Value:
    """Backward calls the function again, on the very same arguments."""
    keywords = {name: given for name, given in call.keywords.items() if name != "use_reentrant"}
    result = frame.invoke(call.first.value, replace(call, positional=call.positional[1:], keywords=keywords))
    for argument in call.positional[1:]:
        frame.keep(tensors.operand(frame, argument.value), doubtful=True)
    return result


def _vmap(frame: Frame, call: Call) -> Value:
    frame.program.vmapped.update(item for item in call.first.value.atoms if isinstance(item, Function))
    return call.first.value


def _backward(frame: Frame, call: Call) -> Value:
    frame.read_all(join_all(call.values))
    tensors.end_graph(frame, call)
    return NONE


def _gradient(frame: Frame, call: Call) -> Value:
    _backward(frame, call)
    traits = REPEATED | GRAD * ("create_graph" in call.keywords)
    return containers.of_many(frame, TUPLE, fresh(TENSOR, traits, DEFAULT, UNSEEN))


def _first(frame: Frame, call: Call) -> Value:
    return call.first.value


# Python


def _collection(kind: Hashable) -> Model:
    def model(frame: Frame, call: Call) -> Value:
        if not call.positional and not call.keywords:
            return containers.make(frame, kind)
        return containers.mapped(frame, _iterable(frame, call.first.value), lambda entry: entry, kind)

    return model


def _iterable(frame: Frame, value: Value) -> Value:
    """Iterating a dict gives its keys."""
    if not value.has(DICT):
        return value
    keys = join_all(containers.dictionary_keys(frame, obj) for obj in value.objects if obj.kind == DICT)
    return join(value.only(obj for obj in value.objects if obj.kind != DICT), containers.of_many(frame, LIST, keys))


def _reordered(frame: Frame, call: Call) -> Value:
    result = _collection(LIST)(frame, call)
    for obj in result.objects:
        containers.shuffle(frame, obj)
    return result


def _filtered(frame: Frame, call: Call) -> Value:
    """`filter(None, layers)` leaves out only what may be `None`."""
    result = containers.mapped(frame, call.values[1] if len(call.positional) == 2 else NOTHING, lambda entry: entry)
    for obj in result.objects:
        keys = containers.entry_keys(frame, obj)
        optional = [key for key in keys if call.first.value != NONE or (frame.peek(obj, key) or NONE).atoms]
        containers.make_optional(frame, obj, optional)
    return result.with_traits(DATA_SIZED)


def _dict(frame: Frame, call: Call) -> Value:
    result = containers.make(frame, DICT)
    update(frame, next(iter(result.objects)), call, surely=True)
    return result


def update(frame: Frame, obj: Obj, call: Call, *, surely: bool) -> None:
    for source in (argument.value for argument in call.positional):
        pairs = source.only(other for other in source.objects if other.kind in (LIST, TUPLE))
        if pairs.objects:
            values = containers.mapped(frame, pairs, lambda pair: containers.unpack(frame, pair, 2)[1])
            containers.extend(frame, obj, values, call.node, surely=surely)
        containers.extend(frame, obj, source.only(source.objects - pairs.objects), call.node, surely=surely)
    for name, argument in call.keywords.items():
        containers.set_item(frame, obj, name, argument.value, surely=surely and name not in call.optional)
    if call.more_keywords is not NOTHING:
        frame.put(obj, ANY, call.more_keywords, replace=False)


def pair(frame: Frame, *values: Value) -> Value:
    return containers.make(frame, TUPLE, map(Argument, values))


def _enumerate(frame: Frame, call: Call) -> Value:
    return containers.mapped(frame, _iterable(frame, call.first.value), lambda entry: pair(frame, A_NUMBER, entry))


def _zip(frame: Frame, call: Call) -> Value:
    parts = [containers.elements(frame, argument.value) for argument in call.positional]
    sized = join_all(call.values).traits & DATA_SIZED
    if any(argument.starred for argument in call.positional):
        inner = containers.elements(frame, join_all(parts)).with_traits(REPEATED)
        return containers.of_many(frame, LIST, containers.of_many(frame, TUPLE, inner)).with_traits(sized)
    return containers.of_many(frame, LIST, pair(frame, *parts)).with_traits(sized)


def _map(frame: Frame, call: Call) -> Value:
    each = [Argument(containers.elements(frame, argument.value)) for argument in call.positional[1:]]
    return containers.of_many(frame, LIST, frame.invoke(call.first.value, Call(each)).with_traits(REPEATED))


def _one_of(frame: Frame, call: Call) -> Value:
    """`min`, `max` and `next` hand back one of the things that they are given."""
    several = len(call.positional) > 1 and call.node is not None and getattr(call.node.func, "id", "") != "next"
    first = call.first.value if several else containers.elements(frame, call.first.value)
    return join_all([first, *(argument.value for argument in call.positional[1:])])


def _arithmetic(frame: Frame, call: Call) -> Value:
    if any(argument.value.has(LIST, TUPLE) for argument in call.positional[1:]):  # `sum(lists, [])`
        entries = containers.elements(frame, containers.elements(frame, call.first.value))
        return containers.of_many(
            frame, LIST, join(entries, containers.elements(frame, call.values[1])).with_traits(REPEATED)
        )
    given = tensors.operand(frame, join_all(call.values))
    if not given.maybe_tensor:
        return A_NUMBER.with_traits(given.traits & DATA_SIZED)
    traits = given.traits & (LIKELY | GRAD * (frame.grad != "off"))
    return fresh(TENSOR if given.has(TENSOR) else OPAQUE, traits, given.dtype)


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
        return given
    return fresh(TENSOR if given.has(TENSOR) else OPAQUE, given.traits & (GRAD | LEAF | LIKELY), given.dtype)


def _sized(result: Value) -> Model:
    return lambda frame, call: result.with_traits(join_all(call.values).traits & DATA_SIZED)


def _default_dict(frame: Frame, call: Call) -> Value:
    made = frame.invoke(call.first.value, Call([])) if call.positional else NOTHING
    obj = Obj(DICT)
    frame.state.heap[obj] = {ANY: made, ORDER: containers.EMPTY}
    return holding(obj)


MODELS: dict[str, Model] = {
    "torch.nn.Sequential": _sequential,
    "torch.nn.ModuleList": _collection(LIST),
    "torch.nn.ParameterList": _collection(LIST),
    "torch.nn.ModuleDict": _dict,
    "torch.nn.ParameterDict": _dict,
    "torch.nn.Parameter": _parameter,
    "torch.nn.parameter.Parameter": _parameter,
    "torch.autograd.Variable": _variable,
    "torch.autograd.backward": _backward,
    "torch.autograd.grad": _gradient,
    "torch.utils.checkpoint.checkpoint": _checkpoint,
    "torch.vmap": _vmap,
    "torch.func.vmap": _vmap,
    **dict.fromkeys(("torch.finfo", "torch.iinfo"), _sized(A_NUMBER)),
    "torch.Size": _sized(SOME_SIZES),
    **dict.fromkeys(("torch.jit.script", "torch.compile", "torch.nn.DataParallel", "tqdm.tqdm"), _first),
    **{f"torch.nn.utils.{name}_norm": _first for name in ("weight", "spectral")},
    "builtins.list": _collection(LIST),
    "builtins.iter": _collection(LIST),
    "builtins.tuple": _collection(TUPLE),
    **dict.fromkeys(("builtins.reversed", "builtins.sorted", "builtins.set", "collections.deque"), _reordered),
    **dict.fromkeys(("builtins.dict", "collections.OrderedDict"), _dict),
    **dict.fromkeys(("builtins.min", "builtins.max", "builtins.next"), _one_of),
    **dict.fromkeys(("builtins.sum", "builtins.abs", "builtins.pow"), _arithmetic),
    "builtins.enumerate": _enumerate,
    "builtins.zip": _zip,
    "builtins.map": _map,
    "builtins.filter": _filtered,
    "builtins.len": _sized(A_NUMBER),
    "builtins.divmod": _sized(SOME_SIZES),
    "builtins.range": _sized(SOME_SIZES),
    "collections.defaultdict": _default_dict,
    "functools.partial": _partial,
    "copy.deepcopy": _deep_copy,
}
