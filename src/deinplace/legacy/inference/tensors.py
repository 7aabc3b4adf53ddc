"""What the methods of a tensor, and the functions of `torch`, gave."""

from __future__ import annotations

import ast
import re

from deinplace.legacy.inference.arithmetic import as_number, binary, broadcast, compared, derived, product
from deinplace.legacy.inference.call import EvaluatedCall
from deinplace.legacy.inference.values import (
    ARRAY,
    COUNT,
    INT,
    INTEGRAL,
    NONE,
    TENSOR,
    TEXT,
    UNKNOWN,
    Dtype,
    OldValue,
    join_all,
    list_of,
    tuple_of,
)
from deinplace.legacy.signs import words

CASTS: dict[str, Dtype] = {
    **dict.fromkeys(("float", "double", "half"), "float"),
    **dict.fromkeys(("long", "int", "short", "char"), "long"),
    "byte": "byte",
    "bool": "mask",
}
OPERATORS: dict[str, ast.operator] = {"add": ast.Add(), "sub": ast.Sub(), "mul": ast.Mult(), "div": ast.Div()}
OPERATORS |= {"pow": ast.Pow(), "fmod": ast.Mod(), "remainder": ast.Mod()}
COMPARISONS = words("eq ne lt le gt ge")
REDUCTIONS = words("sum mean prod std var norm max min median any all argmax argmin logsumexp mode kthvalue")
SCALAR_PRODUCTS = words("dot dist trace")
MASKED = words("masked_fill masked_select masked_scatter masked_copy")
MOVES = words("cpu cuda pin_memory share_memory contiguous detach")
RESHAPES = words("view reshape resize expand repeat permute")
VIEWS = MOVES | RESHAPES | words("view_as expand_as t transpose squeeze unsqueeze narrow select unfold flatten")
_REAL = words(
    "exp log log1p sqrt rsqrt sin cos tan tanh sigmoid asin acos atan sinh cosh erf lgamma reciprocal softmax"
)
_SAME_SHAPE = words(
    "abs neg sign clamp floor ceil round trunc frac clone cumsum cumprod triu tril renorm zero fill copy normal "
    "uniform bernoulli random exponential masked_fill masked_scatter index_fill index_add index_copy scatter "
    "scatter_add addcmul addcdiv lerp inverse index_select narrow"
)
_PRODUCT_RANKS = {"mm": 2, "addmm": 2, "ger": 2, "addr": 2, "addbmm": 2, "bmm": 3, "baddbmm": 3, "mv": 1, "addmv": 1}
_SIZED = RESHAPES | words("narrow select chunk split unfold topk new multinomial")
_INDEXED = words("index_select gather scatter scatter_add index_fill index_add index_copy")
# NumPy arrays and Python's containers have none of these, so calling one shows that the receiver is a tensor.
TENSOR_ONLY = (
    MASKED
    | _INDEXED
    | COMPARISONS
    | words(
        "clone size dim numel nelement view view_as expand expand_as unsqueeze permute contiguous t float double long "
        "byte type_as topk mm bmm narrow chunk clamp numpy sigmoid tanh exp sqrt pow abs mul div addcmul addcdiv "
        "addmm multinomial norm detach backward"
    )
)
SHARED_WITH_NUMPY = words("sum mean prod std var squeeze transpose reshape cumsum")
METHOD_NAMES = TENSOR_ONLY | VIEWS | REDUCTIONS | _SAME_SHAPE | words("add sub sort split type log new")


def dtype_named(value: OldValue) -> Dtype | None:
    """Returns the dtype for `torch.cuda.LongTensor`, `"torch.FloatTensor"`, `np.uint8` or `"float32"`."""
    name = str(value.ref if value.kind == "external" else value.constant).rpartition(".")[2].lower()
    name = "byte" if name == "uint8" else "float" if name == "tensor" else re.sub(r"tensor|\d+|_", "", name)
    return CASTS.get(name)


def sized(base: OldValue, call: EvaluatedCall) -> OldValue:
    """Returns `base` with the shape that the arguments spell out."""
    sizes = call.args
    for size in call.everything:
        call.facts.use(size, "integer")
    base = base._replace(rank=None, last=None, single=False, thinned=False)
    if len(sizes) == 1 and sizes[0].kind != "number":
        if sizes[0].items is None:
            return base
        sizes = sizes[0].items
    if call.spread or not sizes:
        return base
    last = sizes[-1].integer
    return base._replace(rank=len(sizes), last=last if last != -1 else None, single={s.integer for s in sizes} == {1})


def filled(base: OldValue, contents: OldValue) -> OldValue:
    """Returns `base` with the shape of nested lists or of an array."""
    rank, last, single = 0, None, True
    while contents.kind == "sequence":
        last = None if contents.items is None else len(contents.items)
        rank, single, contents = rank + 1, single and last == 1, contents.contents()
    if contents.kind == "number":
        return base._replace(rank=rank, last=last, single=single, natural=contents.natural)
    if rank == 0 and contents.kind in ("array", "tensor"):
        return base._replace(rank=contents.rank, last=contents.last)
    return base._replace(single=single and rank > 0)


def constructed(dtype: Dtype | None, call: EvaluatedCall) -> OldValue:
    """Returns the result of `torch.FloatTensor(...)` or `x.new(...)`, which take either sizes or contents."""
    base = TENSOR._replace(dtype=dtype, wrap="made", grad=False)
    first = call.get(0)
    if first.kind == "none":
        return base._replace(selected=True)
    if len(call.args) == 1 and first.kind != "number" and first.ref != "Size":
        if first.kind == "sequence":
            call.facts.use_as_number(first)
        return filled(base, first)
    return sized(base, call)


def function(name: str, call: EvaluatedCall) -> OldValue:
    """Returns the result of `torch.name(...)`."""
    first, given = call.get(0), dtype_named(call.get(None, "dtype"))
    made = TENSOR._replace(dtype=given or "float", wrap="made", grad="requires_grad" in call.keywords)
    if "out" in call.keywords:
        made = made._replace(dtype=call.keywords["out"].dtype)
    if name.endswith("Tensor"):
        return constructed(dtype_named(OldValue("external", ref=name)), call)
    match name:
        case "zeros" | "ones" | "rand" | "randn" | "empty":
            return sized(made, call)
        case "full":
            return sized(made, call.with_args(first))
        case "eye":
            return made._replace(rank=2)
        case "arange" if not (call.wrapped_era or given or any(arg.dtype == "float" for arg in call.args)):
            return made._replace(rank=1, dtype=None).marked(call.node)
        case "arange" | "range" | "linspace" | "logspace":
            return made._replace(rank=1, natural=all(arg.natural for arg in call.args[:2])).marked(call.node)
        case "randperm":
            return made._replace(rank=1, dtype="long", natural=True)
        case "from_numpy" | "tensor" | "as_tensor":
            return filled(made._replace(dtype=given or join_all(first.leaves()).dtype), first)
        case "zeros_like" | "ones_like" | "rand_like" | "randn_like":
            return broadcast(first)._replace(dtype=given or first.dtype, grad=made.grad)
        case "cat" | "stack":
            return _joined(first, call.get(1, "dim").integer or 0, stacked=name == "stack")
        case "where":
            call.facts.use(first, "mask")
            return broadcast(*call.args)._replace(dtype=call.get(1).dtype)
        case "is_tensor" | "equal":
            return INT
        case "load":
            return UNKNOWN.marked(call.node)
        case "pow" if first.kind == "number":
            return binary(call.node, ast.Pow(), first, call.get(1), call.facts)
    if first.kind not in ("tensor", "unknown"):
        return UNKNOWN
    return method(name, first._replace(kind="tensor"), call.with_args(*call.args[1:]))


def _joined(pieces: OldValue, dim: int, stacked: bool) -> OldValue:
    piece = pieces.contents()
    rank = max((item.rank for item in pieces.items or (piece,) if item.rank is not None), default=None)
    if rank is not None:
        rank = rank + 1 if stacked else max(rank, dim + 1, 1)
    return derived(pieces)._replace(dtype=piece.dtype, rank=rank, natural=piece.natural)


def method(name: str, x: OldValue, call: EvaluatedCall) -> OldValue:
    in_place = name.endswith("_")
    if in_place:
        name = name[:-1]
        call.facts.use(x, "written")
    if name in MASKED:
        call.facts.use(call.get(0, "mask"), "mask")
    if name in _INDEXED:
        call.facts.use(call.get(1, "index"), "integer")
    if name in _SIZED:
        for argument in call.args:
            call.facts.use(argument, "integer")
    if name in _REAL or name in _PRODUCT_RANKS or name in ("mean", "std", "norm", "matmul"):
        for operand in (x, *call.args):
            call.facts.use(operand, "float")
    result = _description(name, x, call) or _conversion(name, x, call) or _view(name, x, call)
    result = result or _computation(name, x, call)
    if in_place and result.kind == "tensor" and name not in VIEWS and name != "resize_as":
        grad = x.grad or result.grad or name == "requires_grad"
        return x._replace(grad=grad and x.wrap != "data", natural=False, volatile=result.volatile)
    return result


def size_of(x: OldValue) -> OldValue:
    return (tuple_of([COUNT] * x.rank) if x.rank else list_of(COUNT))._replace(ref="Size")


def _description(name: str, x: OldValue, call: EvaluatedCall) -> OldValue | None:
    match name:
        case "size":
            return COUNT if call.everything else size_of(x)
        case "dim" | "ndimension" | "numel" | "nelement" | "get_device":
            return COUNT
        case "item":
            return as_number(x)
        case "tolist":
            return list_of(as_number(x) if x.rank == 1 else UNKNOWN._replace(grad=False))
        case "numpy":
            return ARRAY._replace(dtype=x.dtype, rank=x.rank, last=x.last, single=x.single)
        case "backward" | "register_hook":
            return NONE
        case "type" if not call.everything:
            return TEXT
    return None


def _conversion(name: str, x: OldValue, call: EvaluatedCall) -> OldValue | None:
    dtype: Dtype | None
    if name in CASTS:
        dtype = CASTS[name]
    elif name == "type_as":
        dtype = call.get(0).dtype
    elif name == "type":
        dtype = dtype_named(call.get(0))
    elif name == "to":
        named = [dtype for argument in call.everything if (dtype := dtype_named(argument))]
        target = ast.unparse(call.node.args[0]) if isinstance(call.node, ast.Call) and call.node.args else "device"
        dtype = named[0] if named else x.dtype if re.search("dev|cuda|cpu", target) else None
    elif name == "new":
        return constructed(x.dtype, call)._replace(wrap="variable" if x.wrap == "variable" else "made")
    elif name.startswith("new_"):
        return derived()._replace(dtype=dtype_named(call.get(None, "dtype")) or x.dtype)
    else:
        return None
    aliases = frozenset(mark for mark in x.marks if isinstance(mark, ast.Call) and x.wrap == "variable")
    return x._replace(dtype=dtype, grad=x.grad and dtype not in INTEGRAL, marks=aliases)


def _view(name: str, x: OldValue, call: EvaluatedCall) -> OldValue | None:
    first = call.get(0, "dim")
    loose = x._replace(last=None)
    match name:
        case "detach":
            return x._replace(grad=False)
        case "contiguous":
            return x._replace(strided=False)
        case _ if name in MOVES or name == "requires_grad":
            return x
        case "t":
            return loose._replace(rank=2, strided=True)
        case "transpose":
            return loose._replace(strided=True)
        case "permute":
            return sized(x, call)._replace(last=None, single=x.single, strided=True)
        case "repeat":
            return sized(x, call)._replace(last=None, single=False, strided=False, marks=frozenset())
        case "view" | "reshape" | "resize" | "expand":
            result = sized(x, call)._replace(strided=x.strided and name == "expand")
            single = result.single or (x.single and name in ("view", "reshape"))
            return result._replace(single=single, marks=x.marks | {call.node} if x.strided else x.marks)
        case "view_as" | "expand_as" | "resize_as":
            result = x._replace(rank=first.rank, last=first.last, single=first.single)
            return result.marked(call.node) if x.strided else result
        case "unsqueeze":
            at_end = first.integer == -1 or (x.rank is not None and first.integer == max(x.rank, 1))
            rank = None if x.rank is None else 2 if x.rank == 0 and first.integer == 1 else x.rank + 1
            return x._replace(rank=rank, thinned=False, last=1 if at_end else x.last if first.integer == 0 else None)
        case "squeeze" if first.kind == "none":
            return loose._replace(rank=0 if x.single else 1 if (x.rank, x.last) == (2, 1) else None)
        case "squeeze" | "select":
            # Naming a dimension to squeeze says that its size is 1, unless it may be all that is left.
            return loose._replace(rank=x.rank - 1 if x.rank and x.rank > 1 else 0 if x.single and x.rank else None)
        case "chunk" | "split":
            return list_of(loose._replace(single=False))
        case "unbind":
            return list_of(loose._replace(rank=x.rank - 1 if x.rank else None))
    return None


def _computation(name: str, x: OldValue, call: EvaluatedCall) -> OldValue:
    tensors = [value for value in call.everything if value.kind == "tensor"]
    new = derived(x, *tensors)._replace(dtype=x.dtype)
    indices = new._replace(dtype="long", natural=True, grad=False)
    if name in COMPARISONS:
        return compared(x, call.get(0))
    if name in OPERATORS and call.args:
        return binary(call.node, OPERATORS[name], x, call.args[-1], call.facts)
    if name in ("max", "min") and tensors:
        return broadcast(x, *tensors)._replace(dtype=x.dtype)
    if name in REDUCTIONS or name in SCALAR_PRODUCTS:
        return _reduced(name, x, call, new)
    if name in _REAL or name in _SAME_SHAPE:
        kept = name not in ("narrow", "index_select")
        natural = name == "abs" or (x.natural and name in ("clone", "index_select", "narrow", "cumsum"))
        shape = x._replace(last=x.last if kept else None, single=x.single and kept, marks=frozenset())
        dtype = "float" if name in _REAL else "long" if name == "cumsum" and x.dtype in INTEGRAL else x.dtype
        grad = new.grad or (name in ("copy", "addcmul", "addcdiv") and derived(*call.args).grad)
        return shape._replace(dtype=dtype, natural=natural, wrap=new.wrap, grad=grad, volatile=new.volatile)
    if name in _PRODUCT_RANKS:
        last = call.args[-1].last if call.args and name.endswith("mm") else None
        return derived(x, *call.args)._replace(dtype="float", rank=_PRODUCT_RANKS[name], last=last)
    match name:
        case "matmul":
            return product(x, call.get(0))
        case "topk" | "sort":
            last = call.get(0).integer if name == "topk" and call.get(1, "dim").kind == "none" else None
            return tuple_of(part._replace(rank=x.rank, last=last) for part in (new, indices))
        case "multinomial":
            return indices._replace(rank=x.rank, last=call.get(0).integer if call.everything else 1)
        case "nonzero":
            return indices._replace(rank=2, last=x.rank, selected=True)
        case "masked_select":
            return new._replace(rank=1, selected=True)
        case "gather":
            index = call.get(1, "index")
            return new._replace(rank=x.rank or index.rank, last=index.last, natural=x.natural)
        case "diag":
            return new._replace(rank={1: 2, 2: 1}.get(x.rank or 0))
        case "flatten" if not call.everything:
            return new._replace(rank=1)
    return derived(x, *call.everything)._replace(kind="unknown")


def _reduced(name: str, x: OldValue, call: EvaluatedCall, new: OldValue) -> OldValue:
    at = 1 if name in ("norm", "kthvalue") else 0
    dim = NONE if name in SCALAR_PRODUCTS else call.get(at, "dim", "axis")
    keep = call.get(at + (2 if name in ("std", "var") and not call.wrapped_era else 1), "keepdim")
    if name in ("sum", "prod") and x.dtype in INTEGRAL:
        new = new._replace(dtype="long")
    new = new._replace(natural=x.natural)
    if name.startswith("arg"):
        new = new._replace(dtype="long", natural=True, grad=False)
    if dim.kind == "none" and name not in ("mode", "kthvalue"):
        return as_number(new) if call.wrapped_era and new.plain else new._replace(rank=0, single=True)
    if dim.kind != "number" and (name in ("max", "min") or dim.kind != "unknown"):
        return new._replace(kind="unknown", dtype=None)
    rank = last = None
    if keep.constant:
        rank = x.rank
        last = 1 if dim.integer == -1 or (x.rank and dim.integer == x.rank - 1) else None
    elif x.rank is not None and (keep.kind == "none" or keep.constant is not None):
        rank = max(x.rank - 1, 0)
    thinned = x.rank is None and keep.kind == "none" and dim.integer in (0, -1)
    shape = new._replace(rank=rank, last=last, single=x.rank in (0, 1), thinned=thinned, per_sample=not thinned)
    values, indices = shape, shape._replace(dtype="long", natural=True, grad=False)
    return tuple_of((values, indices)) if name in ("max", "min", "median", "mode", "kthvalue") else values
