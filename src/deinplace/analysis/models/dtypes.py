"""The dtype, device and layout of an operator's result, each by its origin."""

from __future__ import annotations

import ast
import re
from functools import cache, reduce

from deinplace.analysis.domain.values import (
    ARRAY,
    AS_CHOSEN,
    BARE,
    BY_ARGUMENT,
    DEVICE,
    FRACTION,
    GRAD,
    MAY_BE_DEFAULT,
    MAY_BE_EXACT,
    MAY_BE_TENSOR,
    NUMBER,
    OPAQUE,
    STRIDED,
    TENSOR,
    TEXT,
    UNSEEN,
    Constant,
    External,
    Value,
)
from deinplace.analysis.machine.frame import Argument, Call
from deinplace.syntax.trees import walk
from deinplace.torchfacts.operators import Operator
from deinplace.torchfacts.promotion import (
    BOOL,
    EXACT,
    FACTORY,
    LONG,
    MIXED,
    MODEL,
    NAMED,
    POSITIONS,
    PRESUMED_MODEL,
    may_promote,
    promoted,
)

GIVES_POSITIONS = frozenset(
    {"argmax", "argmin", "argsort", "nonzero", "randperm", "multinomial", "bucketize", "searchsorted", "argwhere"}
    | {"triu_indices", "tril_indices"}
)
SELECTS = frozenset({"masked_select", "index_select", "gather", "flip", "roll", "repeat", "clone", "unique", "cat"})
# Functions that take sizes and numbers, and so have no tensor to follow.
_FACTORIES = frozenset(
    {"zeros", "ones", "empty", "full", "eye", "rand", "randn", "randint", "randperm", "arange", "linspace", "logspace"}
    | {"scalar_tensor", "fftfreq", "rfftfreq", "triu_indices", "tril_indices"}
)
_FROM_DATA = frozenset({"tensor", "as_tensor", "asarray"})
_JOINED = frozenset({"other", "min", "max", "exponent", "end", "prepend", "append"})
_BOOLS = frozenset({Constant(True), Constant(False)})
_CONVERSIONS = frozenset({"to", "type", "type_as"})
_TRANSPOSING = frozenset(
    {"t", "transpose", "permute", "movedim", "moveaxis", "swapaxes", "swapdims", "adjoint", "rot90", "as_strided"}
)
# They compute in an order of their own, and hand back a transposed result.
_LAY_OUT_FREELY = re.compile(
    r"^(rnn|gru|lstm)$|attention|transformer|einsum|tensordot|fft|stft|inv(erse)?$|cholesky|solve|svd|qr|eig|^lu|lstsq"
)
# Layers, and these, give floats or show that their operands hold them. Any other operator may keep integers.
_FOR_FLOATS = re.compile(r"^[A-Z]|norm|conv|linear|embedding|attention|pool|loss|entropy|mean|^(std|var)$|interpolate")
_DIVIDING = frozenset({"div", "true_divide"})
_PRODUCTS = frozenset({"matmul", "mm", "bmm", "mv", "dot", "einsum", "tensordot", "addmm", "baddbmm"})
_KEEP_CHANNELS_LAST = ("conv", "norm", "pool", "interpolate", "upsample", "pad", "cat")


def of(value: Value) -> str | None:
    """Returns a value's dtype, or None if it is no tensor. An input of unknown type has the model's."""
    if value.dtype or not value.has(TENSOR, OPAQUE, ARRAY):
        return value.dtype
    return PRESUMED_MODEL if any(obj.sharing == UNSEEN for obj in value.objects) else MODEL


def made_unseen(arguments: list[Value]) -> str:
    """Returns the dtype of what code that cannot be seen makes of its arguments."""
    given = {of(value) for value in arguments if value.tensor_like or value.traits & GRAD}
    return PRESUMED_MODEL if given and given <= {MODEL, PRESUMED_MODEL, *EXACT} else MIXED


def made_by_layer(inputs: Value) -> str:
    """Returns the dtype of a layer's output: its input's, or its parameters' if the input holds integers."""
    dtype = of(inputs)
    return MODEL if dtype is None or dtype in EXACT else dtype


def in_module(value: Value, *, is_parameter: bool) -> str:
    """Returns the dtype of a tensor once it is a parameter or a buffer, which a module casts as one."""
    dtype = of(value)
    is_chosen = is_parameter and dtype == MIXED and value.traits & AS_CHOSEN
    return MODEL if dtype in (None, FACTORY, PRESUMED_MODEL) or is_chosen else str(dtype)


def exactness_as_buffer(value: Value) -> int:
    """Returns the trait of a buffer that may hold a caller's integers, which a module's casts leave as they are."""
    is_given = value.dtype is None and any(obj.argument for obj in value.objects)
    return MAY_BE_EXACT if is_given else value.traits & MAY_BE_EXACT


def is_as_chosen(operator: Operator, call: Call, operands: list[Value]) -> bool:
    """Whether a result of mixed dtype has nothing in it, such as an array's doubles, that its user did not ask for."""
    if (given := call.keywords.get("dtype")) or (call.more_keywords.objects and operator.name in _FACTORIES):
        return not (given and any(isinstance(item, External) for item in given.value.atoms))
    if operator.name in _FROM_DATA or operator.name == "from_numpy":
        return False
    plain = (None, MODEL, FACTORY, PRESUMED_MODEL, *EXACT)
    return all(of(value) in plain or value.traits & AS_CHOSEN for value in operands)


def named_by(argument: Argument) -> str | None:
    """Returns the dtype that an argument of `to` or `dtype=` names, or None if it names a device or nothing."""
    value = argument.value
    names = {item.dotted.rpartition(".")[2] for item in value.atoms if isinstance(item, External)}
    if len(names) == len(value.atoms) == 1 and not value.objects:
        return NAMED.get(names.pop().removesuffix("Tensor").lower(), MIXED)
    is_constant = all(isinstance(item, Constant) or item in (NUMBER, TEXT) for item in value.atoms)
    if not names and (DEVICE in value.atoms or (is_constant and not value.objects)):
        return None
    return MIXED if names or not value.dtype or (value.atoms and value.objects) else value.dtype


def result(operator: Operator, call: Call, operands: list[Value]) -> str:
    name = operator.name
    first = of(operands[0]) if operands and not takes_only_sizes(operator, operands) else None
    if name in _CONVERSIONS:
        return _converted(name, call, first or MODEL)
    positional = (each for each in call.positional[1:] if _names_a_dtype(each))
    if (given := call.keywords.get("dtype") or next(positional, None)) and (named := named_by(given)):
        return POSITIONS if name == "arange" and named == LONG and _counts_up(call) else named
    if call.more_keywords.objects and (first is None or "dtype" in operator.parameters):
        return MIXED
    if name in NAMED or name.endswith("Tensor"):
        named = NAMED.get(name.removesuffix("Tensor").lower(), FACTORY)
        return POSITIONS if named == LONG and first == POSITIONS else FACTORY if name == "FloatTensor" else named
    if name in GIVES_POSITIONS or (name == "arange" and _counts_up(call)):
        return POSITIONS
    if name in _FROM_DATA and (first == MODEL or call.first.value.has(OPAQUE)):
        return MIXED  # it may be an array of NumPy's
    if name in _FROM_DATA and not first and any(map(_is_computed, call.positional[:1] or call.keywords.values())):
        return MIXED  # NumPy's scalars pass for numbers, and give float64
    if name in _FROM_DATA or name in ("arange", "full"):
        return first or _of_literals(call.positional[name == "full" :] or list(call.keywords.values()))
    if name == "bincount" and (len(call.positional) > 1 or "weights" in call.keywords):
        return MIXED
    if operator.many and name.islower() and len({of(value) for value in operands if value.tensor_like}) > 1:
        return MIXED  # each result has the dtype of its own operand
    joined = (of(given.value) for key, given in call.keywords.items() if key in _JOINED and given.value.tensor_like)
    dtype = _by_table(operator, call, first, operands)
    for other in () if operator.dtype in ("bool", "long") else joined:
        dtype = promoted(dtype, other) or dtype
    may_take_a_tensor = operator.elementwise and any(value.traits & MAY_BE_TENSOR for value in call.values)
    return MIXED if may_take_a_tensor and dtype not in EXACT and may_promote(dtype, MODEL) else dtype


def placement(operator: Operator, call: Call, operands: list[Value]) -> int:
    """Returns the traits that give a result's device and layout."""
    return (BARE if _is_bare(operator, call, operands) else 0) | _layout(operator, call, operands)


def exactness(operator: Operator, call: Call, operands: list[Value]) -> int:
    """Returns the traits of a result whose operands may all be integers, though they are taken for the model's."""
    name = operator.name
    is_like = name.startswith("new_") or name.endswith("_like")
    if name in NAMED or name in _CONVERSIONS or "dtype" in call.keywords or not operands:
        return 0
    if not (operator.elementwise or operator.returns != "fresh") and (
        operator.dtype in ("bool", "long") or _FOR_FLOATS.search(name) or takes_only_sizes(operator, operands)
    ):
        return 0
    if name in _PRODUCTS and any(value.traits & MAY_BE_DEFAULT for value in operands):
        return 0  # its factors have one dtype, so none holds integers
    takes_all = operator.elementwise or operator.dtype == "promoted" or name in _PRODUCTS
    data = operands if takes_all and not is_like else operands[:1]
    floating = [value for value in data if (value.tensor_like or value.traits & BY_ARGUMENT) and of(value) not in EXACT]
    if not floating or not all(value.traits & BY_ARGUMENT for value in floating):
        return 0
    has_float = any(given.node and _is_float(given.node) for given in call.positional)
    if operator.dtype == "float" or name in _DIVIDING or (operator.elementwise and has_float and not is_like):
        return MAY_BE_DEFAULT
    may_have_fractions = not is_like and _may_bring_fractions(operator, call)
    fractions = MAY_BE_DEFAULT if may_have_fractions or any(v.traits & MAY_BE_DEFAULT for v in floating) else 0
    return fractions | MAY_BE_EXACT * all(value.traits & MAY_BE_EXACT for value in floating)


def _names_a_dtype(argument: Argument) -> bool:
    value = argument.value
    names = (item.dotted.rpartition(".")[2] for item in value.atoms if isinstance(item, External))
    return bool(value.dtype and not value.objects) or any(name in NAMED for name in names)


def takes_only_sizes(operator: Operator, operands: list[Value]) -> bool:
    """Whether it is a factory, or is given data that may well be Python's own numbers."""
    name = operator.name
    if name in _FROM_DATA or name.endswith("Tensor"):
        return not (operands and (operands[0].tensor_like or operands[0].has(ARRAY)))
    return name in _FACTORIES or name.endswith("_window")


def _converted(name: str, call: Call, own: str) -> str:
    given = [*call.positional[1:], *(call.keywords[key] for key in ("dtype", "other") if key in call.keywords)]
    if call.more_keywords.objects or (name == "type" and any(argument.value.is_text for argument in given)):
        return MIXED
    named = next(filter(None, map(named_by, given)), None)
    # A cast from one input's dtype to another's shows that its author expects them to differ.
    return MIXED if named == own == MODEL else named or own


def _by_table(operator: Operator, call: Call, first: str | None, operands: list[Value]) -> str:
    keeps_values = operator.returns != "fresh" or operator.name in SELECTS
    match operator.dtype:
        case "bool":
            return BOOL
        case "long":
            return LONG
        case "float":
            has_weights = operator.name[0].isupper()
            others = (of(value) for value in (*operands, *call.values) if value.tensor_like and of(value) not in EXACT)
            if operator.elementwise:
                first = reduce(promoted, map(of, operands), None)
            elif not _LAY_OUT_FREELY.search(operator.name.lower()):  # those refuse to mix, or take masks
                first = reduce(promoted, others, first)
            return first if first and first not in EXACT else MODEL if has_weights else FACTORY
        case "same" if first == POSITIONS:
            return POSITIONS if keeps_values else LONG
        case "promoted" if first == POSITIONS and keeps_values:
            return POSITIONS
        case "same":
            return LONG if first == BOOL and operator.name in ("sum", "cumsum") else first or FACTORY
        case "promoted":
            # Beside their tensors, most operators take sizes and settings, which may be of unknown type.
            data = (value for value in operands if operator.elementwise or value.tensor_like or value.traits & GRAD)
            common = reduce(promoted, map(of, data), None) or first or FACTORY
            if all(of(value) == BOOL or (value.atoms and value.atoms <= _BOOLS) for value in operands):
                common = BOOL if operator.elementwise else common
            certain = {of(value) for value in operands if value.objects and not _may_be_number(value)}
            if common not in EXACT and certain and certain.issubset(EXACT):
                return MIXED  # what else it takes may be a float, and not a tensor
            return FACTORY if common in EXACT and _may_bring_fractions(operator, call) else common
    return first if first and operator.returns == "maybe_self" else MIXED


def _may_be_number(value: Value) -> bool:
    """Whether it is a number, or a setting of unknown type."""
    if not value.objects:
        return bool(value.atoms)
    return value.has(OPAQUE) and not (value.tensor_like or value.traits & (GRAD | BY_ARGUMENT))


def _may_bring_fractions(operator: Operator, call: Call) -> bool:
    """Whether arithmetic on integer tensors may give floats, which then have torch's default dtype."""
    numbers = (given.node for given in (*call.positional, *call.keywords.values()) if _may_be_number(given.value))
    is_whole = all(isinstance(node, ast.Constant) and isinstance(node.value, int) for node in numbers)
    return operator.name in _DIVIDING or (operator.elementwise and not is_whole)


def _is_bare(operator: Operator, call: Call, operands: list[Value]) -> bool:
    name = operator.name
    if name in ("cpu", "from_numpy"):
        return True
    moves = [*call.positional[1:]] if name in _CONVERSIONS else []
    moves += (call.keywords[key] for key in ("device", "other") if key in call.keywords and not moves)
    if name == "cuda" or any(_names_another_device(argument.value) for argument in moves):
        return False
    if takes_only_sizes(operator, operands) or any(argument.value.is_text for argument in moves):
        return True
    tensors = [value for value in operands if value.tensor_like or value.has(ARRAY)]
    return bool(tensors) and all(value.traits & BARE or value.has(ARRAY) for value in tensors)


def _names_another_device(value: Value) -> bool:
    is_dtype = (value.dtype and not value.objects) or any(isinstance(item, External) for item in value.atoms)
    return not (is_dtype or value.traits & BARE or value.atoms == {Constant("cpu")})


def _layout(operator: Operator, call: Call, operands: list[Value]) -> int:
    traits = STRIDED if "memory_format" in call.keywords or _rearranges(operator.name) else 0
    for value in operands if _keeps_layout(operator.name, operator.elementwise or operator.returns != "fresh") else ():
        traits |= value.inherited_layout
    return traits


@cache
def _rearranges(name: str) -> bool:
    return name.rstrip("_") in _TRANSPOSING or bool(_LAY_OUT_FREELY.search(name.rstrip("_").lower()))


@cache
def _keeps_layout(name: str, follows_operands: bool) -> bool:
    return (follows_operands or any(part in name.lower() for part in _KEEP_CHANNELS_LAST)) and name != "contiguous"


def _counts_up(call: Call) -> bool:
    nodes = [argument.node for argument in call.positional]
    if any(value.traits & FRACTION for value in call.values):
        return False
    if any(isinstance(given.node, ast.BinOp) and given.value.traits & GRAD for given in call.positional):
        return False  # an argument that nothing shows to be a count, such as a rate
    if any(isinstance(part, ast.Div) or _is_float(part) for node in nodes if node for part in walk(node)):
        return False
    return len(nodes) == 1 or (len(nodes) > 1 and all(isinstance(node, ast.Constant) for node in nodes[::2]))


def _is_float(node: ast.AST) -> bool:
    return isinstance(node, ast.Constant) and isinstance(node.value, float)


def _is_computed(argument: Argument) -> bool:
    return argument.node is None or any(isinstance(part, ast.Name) for part in walk(argument.node))


def _of_literals(arguments: list[Argument]) -> str:
    parts = [part for argument in arguments[:3] if argument.node for part in walk(argument.node)]
    if any(_is_float(part) or isinstance(part, ast.Div) for part in parts):
        return FACTORY
    literal = all(not isinstance(part, ast.Name | ast.Attribute | ast.Pow) for part in parts)
    if literal and any(isinstance(part, ast.Constant) and isinstance(part.value, bool) for part in parts):
        return BOOL
    return LONG if literal else MIXED
