"""What torch's operators and layers do to abstract values, going by the operator table."""

from __future__ import annotations

import ast
from collections.abc import Collection
from dataclasses import replace
from functools import cache

from deinplace.analysis.domain.values import (
    A_NUMBER,
    ANY_EFFECTS,
    ARRAY,
    AS_CHOSEN,
    AS_GIVEN,
    BARE,
    BY_ARGUMENT,
    COPY_BY_LAYOUT,
    DATA_SIZED,
    DETACHED,
    FROM_DATA,
    GAPS,
    GRAD,
    HIDDEN,
    LEAF,
    LIKELY,
    LIST,
    MAY_BE_EXACT,
    MAY_BE_TENSOR,
    MAY_BE_ZERO,
    NOTHING,
    NUMBER,
    OPAQUE,
    OVERLAPPING,
    PRESUMED,
    REPEATED,
    SCALAR,
    SHARED,
    SOME_SIZES,
    SOMETHING_PLAIN,
    SPARSE,
    SPLIT,
    STRIDED,
    TENSOR,
    TRUE,
    TUPLE,
    UNSEEN,
    Constant,
    Flag,
    Layer,
    LayerEffects,
    Obj,
    ReturnsInput,
    Shape,
    Sketch,
    Value,
    fresh,
    holding,
    join,
    join_all,
)
from deinplace.analysis.facts import Save
from deinplace.analysis.machine.frame import Argument, Call, Frame
from deinplace.analysis.models import containers, dtypes, layouts
from deinplace.records.reasons import ReasonKind
from deinplace.symbols.definitions import Function
from deinplace.syntax.spelling import last_name, names_in
from deinplace.syntax.trees import walk
from deinplace.torchfacts import operators
from deinplace.torchfacts.operators import OUTPUT, Operator
from deinplace.torchfacts.promotion import BOOL, EXACT, INTEGERS, MIXED, MODEL, POSITIONS
from deinplace.torchfacts.writes import RESHAPING

SIZED_BY_DATA = frozenset({"nonzero", "masked_select", "unique", "unique_consecutive", "argwhere", "bincount"})
SHORTENING = frozenset({"diff", "arange", "narrow", "tensor_split", "triu_indices", "tril_indices", "combinations"})
_TAKE_COUNTS = frozenset({"topk", "repeat", "repeat_interleave", "tile", "expand"})
WITH_INDICES = frozenset({"max", "min", "median", "mode", "kthvalue", "topk", "sort", "cummax", "cummin"})
SPLITTING = frozenset({"chunk", "split", "unbind", "split_with_sizes", "hsplit", "vsplit", "dsplit"})
OVERLAPS = frozenset({"expand", "expand_as", "broadcast_to", "broadcast_tensors", "meshgrid", "unfold", "as_strided"})
MAY_GIVE_SCALAR = frozenset(
    {"argmax", "argmin", "sum", "max", "min", "median", "squeeze", "tensor", "as_tensor", "randint", "dot", "prod"}
)
# Positions from any other operator may have no dimensions, and then select a view.
_GIVE_AXES = frozenset(
    {"arange", "randperm", "nonzero", "argwhere", "multinomial", "triu_indices", "tril_indices", "masked_select"}
    | {"unique", "cat", "flatten", "ravel", "unsqueeze", "repeat", "index_select"}
)
_KEEP_AXES = frozenset(
    {"argsort", "sort", "topk", "cummax", "cummin", "gather", "t", "transpose", "permute", "narrow", "chunk", "split"}
    | {"to", "long", "cpu", "cuda", "contiguous", "detach", "LongTensor"}
)
_TAKE_A_SHAPE = frozenset({"view", "reshape", "expand"})
_COPY_BY_LAYOUT = frozenset({"contiguous", "reshape", "reshape_as", "flatten", "ravel"})
_TAKE_PARTS = SPLITTING | {"narrow", "select", "diagonal", "tensor_split"}
_NOT_INHERITED = (
    SCALAR | REPEATED | PRESUMED | MAY_BE_TENSOR | BARE | STRIDED | AS_GIVEN | BY_ARGUMENT | SPARSE | AS_CHOSEN
)
PARAMETER = Sketch(shapes=frozenset({Shape(TENSOR, sharing=SHARED)}), traits=GRAD | LEAF, dtype=MODEL)


def operand(frame: Frame, value: Value) -> Value:
    """Returns the tensors in a value, those in a list of them included."""
    if value.only_buffers:
        return value
    nested = [containers.entries(frame, obj) for obj in value.objects if obj.kind in (LIST, TUPLE)]
    frame.read_all(value)
    inner = join_all(entry.only(obj for obj in entry.objects if obj.is_buffer) for entry in nested)
    return join(inner, value.only(obj for obj in value.objects if obj.is_buffer))


def are_passed(frame: Frame, call: Call) -> bool:
    return any(operand(frame, value).tensor_like for value in call.values)


def flags_of(frame: Frame, argument: Argument | None) -> frozenset[Flag]:
    """Returns the flags that an `inplace` argument carries. None at all if it is off."""
    if argument is None or (argument.value.atoms <= {Constant(False), Constant(None)} and not argument.value.objects):
        return frozenset()
    flags = frozenset(item for item in argument.value.atoms if isinstance(item, Flag))
    node = argument.node
    if flags:
        return flags
    return frozenset({Flag(node if frame.judged else None)})


def apply(frame: Frame, operator: Operator, call: Call, *, parameters: bool = False) -> Value:
    """Calls an operator. `parameters` says that it has parameters of its own, as a layer may."""
    arguments = _in_position(operator, call)
    operands = [operand(frame, argument.value) for argument in arguments]
    for position, name in enumerate(operator.parameters[: len(operands)]):
        if name in ("index", "mask", "indices", "condition"):
            operands[position] = operands[position].with_traits(0, GRAD)
    named = [operand(frame, given.value) for name, given in call.keywords.items() if name not in ("dtype", "out")]
    everything = join_all([*operands, *named, call.more_keywords])
    if operands:
        layouts.note_use(frame, operator.name, operands[0])
    frame.mixes_modes |= operator.name == "requires_grad_" or "requires_grad" in call.keywords
    if operator.returns == "python":
        return _python_result(frame, operator, call, everything)
    tracked = operator.differentiable and frame.grad != "off" and (parameters or bool(everything.traits & GRAD))
    flags = flags_of(frame, call.named("inplace", operator.parameters)) if "inplace" in operator.parameters else ()
    if flags:
        saves = [OUTPUT] if tracked and _saves_output_in_place(operator) else []
    else:
        saves = save_operands(frame, operator, call) if tracked else []
    if operator.returns == "self" and operands:
        result = _write(frame, operator, call, operands[0], join_all([*operands[1:], *named]), tracked=tracked)
    else:
        result = _result(operator, call, operands, everything, tracked=tracked)
        if flags and operands:
            result = write_by_flag(frame, flags, call, result)
        elif (out := call.keywords.get("out")) and out.value.objects and call.node:
            frame.overwrite(call.node, out.value, everything, call.rebound, is_tensor=True)
            if frame.judged and result.traits & AS_GIVEN:  # without `out=`, it is laid out as its operands are
                frame.laid_out_as_given.add(call.node)
                refine(frame, getattr(out.node, "id", ""), AS_GIVEN)
            result = out.value.with_traits(result.traits & AS_GIVEN)
            if frame.judged and tracked and not out.value.atoms and out.value.dtype not in EXACT:
                frame.ledger.facts[call.node].forward_error = ReasonKind.OUT_ARGUMENT()
    if OUTPUT in saves:
        save_result(frame, operator.name, result, call)
    return _several(frame, operator, call, result)


def save_operands(frame: Frame, operator: Operator, call: Call) -> list[int]:
    """Returns the positions of all that backward keeps, `OUTPUT` included."""
    if not operator.saves:
        return []
    arguments = _in_position(operator, call)
    operands = [operand(frame, argument.value) for argument in arguments]
    saves = _saves(operator, call, operands)
    firm = _saves(
        operator, call, [each if _is_taken_for_tensor(each) else each.with_traits(0, GRAD) for each in operands]
    )
    for position in saves:
        if 0 <= position < len(arguments):
            name, node = operator.name.rstrip("_"), arguments[position].node
            if name.endswith(("batch_norm", "instance_norm")) and position and not operands[position].traits & LEAF:
                node = None  # it may be a running statistic, which the operator itself updates
            _save(frame, name, operands[position], node, is_result=False, is_firm=position in firm)
    return saves


def _is_taken_for_tensor(value: Value) -> bool:
    """Whether it is a tensor or a parameter. A field or a result of unknown type may as well be a number."""
    return value.tensor_like or any(obj.home and obj.home.owner is None for obj in value.objects)


def is_shown_to_be_floating(value: Value) -> bool:
    return value.tensor_like and not value.traits & MAY_BE_EXACT


def taking_floats(frame: Frame, target: Value, added: Value) -> Value:
    """Returns the target of an operator such as `+=`. Integers refuse floats, so it is no embedding's indices."""
    is_computed = all(obj.kind == TENSOR and not obj.home for obj in added.objects) and not added.atoms
    if not (target.doubtful and is_computed and added.dtype == MODEL and added.traits & (GRAD | BY_ARGUMENT) == GRAD):
        return target
    return target.with_doubtful(frozenset(obj for obj in target.doubtful if not _holds_indices(frame, obj)))


def _holds_indices(frame: Frame, obj: Obj) -> bool:
    """Whether an argument as a whole has gone into an embedding, on every path."""
    return any(
        save.operation.lower() == "embedding"
        and save.on_every_path
        and isinstance(save.copyable, ast.Name)
        and obj.home == (None, save.copyable.id)
        and frame.function is not None
        and save.copyable.id not in names_in(frame.function.node, ast.Store)
        for save in frame.state.saved.get(obj, ())
    )


def save_parameters(frame: Frame, forward: Function, call: Call) -> None:
    """Saves the arguments that a custom function's `forward` passes to `save_for_backward`."""
    calls = (node for node in walk(forward.node) if last_name(node) == "save_for_backward")
    saved = {last_name(given) for node in calls for given in getattr(node, "args", ())}
    for parameter, argument in zip(forward.positional[1:], call.positional, strict=False):
        if parameter.arg in saved and frame.grad != "off":
            _save(frame, forward.title.partition(".")[0], argument.value, argument.node, is_result=False)


def save_result(frame: Frame, name: str, result: Value, call: Call) -> None:
    _save(frame, name, result, call.node, is_result=True)


def write_by_flag(frame: Frame, flags: Collection[Flag], call: Call, computed: Value) -> Value:
    target = call.first.value
    frame.overwrite_by_flag(flags, target, call.rebound)
    return join(computed, target.only(obj for obj in target.objects if obj.is_buffer).with_traits(0, REPEATED))


def _in_position(operator: Operator, call: Call) -> list[Argument]:
    arguments = list(call.positional)
    for name in operator.parameters[len(arguments) :]:
        if name not in call.keywords:
            break
        arguments.append(call.keywords[name])
    return arguments or [given for name, given in call.keywords.items() if name in ("input", "data")]


def _saves(operator: Operator, call: Call, operands: list[Value]) -> list[int]:
    """Returns the positions that backward keeps. The table joins overloads, of which some are told apart here."""
    name = operator.name
    if name in ("max", "min") and ((len(operands) > 1 and not operands[1].objects) or "dim" in call.keywords):
        return []
    if name in ("pad", "interpolate", "Upsample") and not any(
        isinstance(item, Constant) and item.value in ("reflect", "replicate", "bilinear", "bicubic")
        for value in call.values
        for item in value.atoms
    ):
        return []
    if name == "einsum" and len(operands) == 2:
        return []
    if name in ("pow", "pow_") and len(operands) == 2 and not operands[1].objects:
        return [0] if name == "pow" else []  # in place, it saves a copy of its own
    needing = {position for position, value in enumerate(operands) if value.traits & GRAD}
    return [saved for saved, triggers in operator.saves if not triggers or not needing.isdisjoint(triggers)]


def _save(
    frame: Frame, name: str, value: Value, node: ast.expr | None, *, is_result: bool, is_firm: bool = True
) -> None:
    if value.traits & HIDDEN:  # `.data` has a version counter of its own, so a later write goes unnoticed
        frame.tampered.update(value.objects)
    elif value.objects:
        is_firm &= not (frame.is_guessing or operators.saves_vary(name))
        frame.save(value, Save(name, frame.location, is_result, node if frame.judged else None, is_firm, not is_firm))


def _emptiness(operator: Operator, call: Call, operands: list[Value], everything: Value) -> int:
    """Returns the traits of a result that may have no entries. Most operators take no number for a size."""
    name = operator.name
    if name in SIZED_BY_DATA or everything.traits & FROM_DATA:
        return DATA_SIZED
    if name in SHORTENING and not (name == "arange" and len(call.positional) == 1):
        return MAY_BE_ZERO
    if name == "pad" and any(isinstance(part, ast.USub) for part in ast.walk(call.node or ast.Pass())):
        return MAY_BE_ZERO
    is_method = name.startswith("new_") or name in _TAKE_COUNTS
    takes_sizes = is_method or dtypes.takes_only_sizes(operator, operands)
    if takes_sizes and any(size.has(TENSOR) for size in operands[1 if is_method else 0 :]):
        return MAY_BE_ZERO  # such as `n - 1`, if `n` may be a tensor
    return (everything if takes_sizes else join_all(each for each in operands if each.tensor_like)).traits & MAY_BE_ZERO


def _may_be_scalar(operator: Operator, call: Call, operands: list[Value], *, are_positions: bool) -> bool:
    name, keepdim = operator.name, call.keywords.get("keepdim")
    if operator.elementwise or name in _KEEP_AXES or (keepdim and keepdim.value == TRUE):
        return bool(operands and operands[0].traits & SCALAR)
    if name in ("tensor", "as_tensor"):
        return not call.first.value.has(LIST, TUPLE)
    if name in _TAKE_A_SHAPE and any(size.value.atoms == {NUMBER} for size in call.positional[1:]):
        return False
    return name in MAY_GIVE_SCALAR or (are_positions and name not in _GIVE_AXES)


def _result(operator: Operator, call: Call, operands: list[Value], everything: Value, *, tracked: bool) -> Value:
    name = operator.name
    dtype = dtypes.result(operator, call, operands)
    tracked &= dtype != BOOL and dtype not in INTEGERS
    traits = (GRAD if tracked else 0) | _emptiness(operator, call, operands, everything)
    if _may_be_scalar(operator, call, operands, are_positions=dtype == POSITIONS):
        traits |= SCALAR
    if (wanted := call.keywords.get("requires_grad")) and Constant(False) not in wanted.value.atoms:
        traits |= GRAD | (LEAF if wanted.value == TRUE else 0)
    traits |= dtypes.placement(operator, call, operands) | dtypes.exactness(operator, call, operands)
    if dtype == MIXED and dtypes.is_as_chosen(operator, call, operands):
        traits |= AS_CHOSEN
    source = _aliased(operator, call, operands)
    if not source.objects:
        return fresh(TENSOR, traits, dtype)
    if name in ("numpy", "from_numpy"):
        hidden = HIDDEN if name == "numpy" else source.traits & HIDDEN
        objects = source.objects | {Obj(ARRAY if name == "numpy" else TENSOR)}
        return Value(objects=objects, doubtful=source.doubtful, traits=hidden | BARE, dtype=dtype)
    traits |= source.traits & ~_NOT_INHERITED | (OVERLAPPING if name in OVERLAPS else 0)
    if name in _COPY_BY_LAYOUT:
        traits |= COPY_BY_LAYOUT
    elif name in _TAKE_PARTS:
        traits |= GAPS
    if dtype in EXACT:
        traits &= ~(GRAD | LEAF | SPLIT)
    if name == "detach":
        traits = traits & ~(GRAD | LEAF | SPLIT) | DETACHED
    objects = source.objects if operator.returns == "view" else source.objects | {Obj(TENSOR)}
    piece = None if name in layouts.ADDRESS_MEMORY else source.piece
    return Value(objects=objects, doubtful=source.doubtful, traits=traits | LIKELY, dtype=dtype, piece=piece)


def _aliased(operator: Operator, call: Call, operands: list[Value]) -> Value:
    """Returns the operands whose memory the result may share."""
    if operator.returns == "fresh" or not operands:
        return NOTHING
    if operator.name in ("t", "transpose") and operands[0].traits & SPARSE:
        return NOTHING
    if operator.name == "einsum":
        return operands[1] if len(operands) == 2 else NOTHING
    if operator.name in ("new", "Tensor") or operator.name.endswith("Tensor"):
        given = call.positional[operator.name == "new" :]
        return join_all(argument.value for argument in given if argument.value.has(TENSOR, ARRAY))
    if operator.name in ("as_tensor", "asarray"):
        return call.first.value.only(obj for obj in call.first.value.objects if obj.is_buffer)
    several = operator.name in ("meshgrid", "broadcast_tensors") or operator.name.startswith("atleast")
    return join_all(operands) if several else operands[0]


def _write(frame: Frame, operator: Operator, call: Call, target: Value, others: Value, *, tracked: bool) -> Value:
    name = operator.name
    if name in ("requires_grad_", "share_memory_"):
        wanted = name == "requires_grad_" and not any(Constant(False) in value.atoms for value in call.values)
        leaf = LEAF if not target.traits & GRAD else 0
        result = target.with_traits(GRAD | leaf, DETACHED | HIDDEN) if wanted else target
    else:
        if call.node:
            reshapes = name in RESHAPING or name == "detach_"
            written = target.with_traits(0, GRAD | LEAF) if name == "detach_" and target.traits & LEAF else target
            frame.overwrite(call.node, written, others, call.rebound, is_tensor=True, reshapes=reshapes)
        result = target.with_traits((GRAD if tracked else 0) | LIKELY, REPEATED)
        if name in RESHAPING:
            frame.versions = {key: object() for key in frame.versions}  # slices taken so far have other axes
    if isinstance(receiver := call.first.node, ast.Name) and result.traits != target.traits:
        refine(frame, receiver.id, result.traits & (GRAD | LEAF))
    return result


def refine(frame: Frame, name: str, traits: int) -> None:
    """Adds traits to a variable, as when a write makes its target need a gradient."""
    if traits and (value := frame.state.variables.get(name)):
        frame.state.variables[name] = value.with_traits(traits)


def _several(frame: Frame, operator: Operator, call: Call, result: Value) -> Value:
    name = operator.name
    by_dimension = "dim" in call.keywords or (len(call.positional) > 1 and not call.positional[1].value.maybe_tensor)
    if name in WITH_INDICES and (operator.many or by_dimension):
        is_scalar = _may_be_scalar(operator, call, [call.first.value], are_positions=True)
        positions = fresh(TENSOR, result.traits & DATA_SIZED | SCALAR * is_scalar, POSITIONS)
        return containers.make(frame, TUPLE, [Argument(result), Argument(positions)])
    if "as_tuple" in call.keywords or (name == "where" and len(call.positional) == 1):
        return containers.of_many(frame, TUPLE, fresh(TENSOR, DATA_SIZED, POSITIONS))
    if not operator.many:
        return result
    if operator.returns == "fresh":
        other = fresh(TENSOR, result.traits, result.dtype)
        if name[0].isupper():  # a recurrent or attention layer: its output, then its state or weights
            return containers.make(frame, TUPLE, [Argument(result), Argument(other)])
        return containers.of_many(frame, TUPLE, result.with_traits(REPEATED), is_filled=True)
    is_sure = not frame.is_guessing  # a text splits into no words at all
    part = result.with_traits(REPEATED | (SPLIT if name in SPLITTING and is_sure else 0))
    is_filled = is_sure and not (name == "unbind" and result.traits & DATA_SIZED)
    return containers.of_many(frame, TUPLE, part, is_filled=is_filled)


def _python_result(frame: Frame, operator: Operator, call: Call, everything: Value) -> Value:
    name = operator.name
    if name == "backward":
        end_graph(frame, call)
    elif name == "retain_grad":
        frame.keep(call.first.value, doubtful=False)
    elif name == "register_hook":
        frame.keep(call.first.value, doubtful=False)  # a write to a view takes its hooks out of the graph
        frame.publish(call.values[1], doubtful=False)
    sized = call.first.value.traits & DATA_SIZED
    if name in ("size", "stride") and len(call.positional) + len(call.keywords) == 1:
        return SOME_SIZES.with_traits(sized)
    if name == "tolist":
        return SOMETHING_PLAIN.with_traits(DATA_SIZED)
    return A_NUMBER.with_traits(DATA_SIZED if name == "item" else sized)


def end_graph(frame: Frame, call: Call) -> None:
    if not {"retain_graph", "create_graph"} & call.keywords.keys():
        frame.state.saved.clear()
        frame.ends_graph = True


def build_layer(frame: Frame, dotted: str | None, call: Call) -> Value:
    operator = operators.layer(dotted) if dotted else None
    parameters = operator.parameters if operator else ()
    flags = flags_of(frame, call.named("inplace", parameters))
    if "inplace" in parameters and call.more_keywords is not NOTHING:
        flags |= {Flag(None)}
    if operator and "inplace" not in parameters:
        flags = frozenset()
    for value in call.values:  # such as a loss's class weights
        frame.keep(value.only(obj for obj in value.objects if obj.kind == TENSOR), doubtful=False)
    limit = call.named("max_norm", parameters)
    layer = Obj(Layer(dotted if operator else None, flags, bool(limit and limit.value.atoms != {Constant(None)})))
    return holding(layer)


def call_layer(frame: Frame, obj: Obj, call: Call) -> Value:
    layer = obj.kind
    assert isinstance(layer, Layer)
    operator = operators.layer(layer.name) if layer.name else None
    if operator is None or layer.name is None:
        return call_supplied(frame, layer.flags, call, layer.effects)
    if layer.renormalises and call.node:
        frame.overwrite(call.node, parameter_of(frame, obj, "weight").with_traits(DETACHED, GRAD | LEAF))
    learns = any(not triggers for _, triggers in operator.saves)
    behaviour = _as_called(layer.name)
    if not layer.flags:
        return apply(frame, behaviour, call, parameters=learns)
    result = write_by_flag(frame, layer.flags, call, NOTHING)
    result = join(result, fresh(TENSOR, result.traits & GRAD, dtypes.of(result)))
    if result.traits & GRAD and frame.grad != "off" and _saves_output_in_place(operator):
        save_result(frame, operator.name, result, call)
    return result.with_traits(LIKELY)


@cache
def _as_called(layer: str) -> Operator:
    """Returns a layer's row with the parameters of its call. The table names those of its constructor."""
    operator = operators.layer(layer)
    assert operator
    return replace(operator, parameters=("input",)) if operator.parameters else operator


def _saves_output_in_place(operator: Operator) -> bool:
    saves_output = any(saved == OUTPUT for saved, _ in operator.saves)
    return saves_output or operator.name.lower().replace("_", "") in ("elu", "selu", "celu", "leakyrelu", "rrelu")


def call_supplied(frame: Frame, flags: Collection[Flag], call: Call, effects: LayerEffects = ANY_EFFECTS) -> Value:
    """Calls a layer that a caller may pass in place of a default. It may hand back its input."""
    inputs = join_all(operand(frame, value) for value in call.values)
    traits = LIKELY | frame.gradient_trait | inputs.traits & (STRIDED | DATA_SIZED)
    dtype = dtypes.made_by_layer(call.first.value) if effects.keeps_dtype else MIXED
    result = fresh(OPAQUE, traits, dtype, UNSEEN if effects.unseen else 0)
    if effects.unseen:
        frame.keep(inputs, doubtful=True)
        frame.expose(result.objects)
    if effects.saves_result and frame.grad != "off":
        save_result(frame, "a layer", result, call)
    if flags and not effects.writes:
        frame.overwrite_by_flag(flags, result)  # to a tensor of its own
    if effects.returns_input is ReturnsInput.SEEN:
        result = join(result, inputs.only(inputs.objects)._replace(dtype=None))
    elif effects.returns_input is ReturnsInput.NOT_RULED_OUT:
        result = result.with_doubtful(inputs.objects | inputs.doubtful)
    return write_by_flag(frame, flags, call, result) if flags and effects.writes else result


def parameter_of(frame: Frame, layer: Obj, name: str) -> Value:
    layer.known.setdefault(name, PARAMETER)
    return frame.load(layer, name) or NOTHING
