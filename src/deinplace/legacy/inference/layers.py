"""What the layers and functions of `torch.nn` gave."""

from __future__ import annotations

import re
from collections.abc import Callable

from deinplace.legacy.inference.arithmetic import derived
from deinplace.legacy.inference.call import EvaluatedCall
from deinplace.legacy.inference.values import TENSOR, OldValue, list_of, tuple_of
from deinplace.legacy.signs import words

PARAMETER = TENSOR._replace(dtype="float", wrap="variable", ref="Parameter")
UNREDUCED, IN_PLACE = "unreduced", "in place"
_ELEMENTWISE = re.compile(
    r"(relu6?|[escpr]+elu|leakyrelu|(log)?sigmoid|(hard)?tanh|soft(plus|sign|min|shrink)|(log)?softmax(2d)?|threshold"
    r"|(alpha)?dropout(.d)?|(batch|instance|layer)norm(1d)?|normalize)$"
)
_WITH_SIZES = re.compile(r"linear|conv|pool|embedding|lstm|gru|rnn|pad|batchnorm|instancenorm|pixelshuffle")
_SIZE_KEYWORDS = words(
    "in_features out_features in_channels out_channels kernel_size stride padding output_padding dilation groups "
    "num_features num_embeddings embedding_dim input_size hidden_size num_layers output_size size pad"
)
_LOSS = re.compile(r"loss(2d)?$|entropy|kldiv")


def key(name: str) -> str:
    """Returns one spelling for a layer and its function, such as `LogSoftmax` and `log_softmax`."""
    return name.lower().replace("_", "")


def is_loss(name: object) -> bool:
    return isinstance(name, str) and bool(_LOSS.search(key(name)))


def _note_sizes(name: str, sizes: tuple[OldValue, ...], call: EvaluatedCall) -> None:
    if _WITH_SIZES.search(key(name)) and "upsampl" not in key(name):
        for size in sizes[: 1 if "norm" in key(name) or "constantpad" in key(name) or name == "pad" else 6]:
            call.facts.use(size, "integer")
    for keyword in call.keywords.keys() & _SIZE_KEYWORDS:
        call.facts.use(call.keywords[keyword], "integer")


def built(name: str, call: EvaluatedCall) -> OldValue:
    """Returns the layer that `nn.name(...)` builds."""
    first = call.get(0)
    if name == "Parameter":
        return PARAMETER._replace(rank=first.rank, last=first.last, single=first.single)
    if name in ("ModuleList", "ParameterList"):
        return first if first.kind == "sequence" else tuple_of(()) if first.kind == "none" else list_of(OldValue())
    if name == "DataParallel":
        return first
    _note_sizes(name, call.args, call)
    layer = OldValue("layer", ref=name, marks=frozenset({call.node}))
    if name == "Sequential":
        if call.spread or not call.args or first.kind in ("mapping", "unknown"):
            return layer._replace(element=tuple_of(call.everything).contents() if call.spread else OldValue())
        return layer._replace(items=call.args)
    if name in ("Linear", "Embedding"):
        return layer._replace(last=call.get(1, "out_features", "embedding_dim").integer)
    return layer._replace(constant=_option(name, call))


def _option(name: str, call: EvaluatedCall) -> str | None:
    if is_loss(name):
        reduce, reduction = call.keywords.get("reduce"), call.keywords.get("reduction")
        maybe = (reduce and not reduce.constant) or (reduction and reduction.constant in (None, "none"))
        return UNREDUCED if maybe else None
    flagged = "inplace" in call.keywords or any(argument.constant is True for argument in call.args)
    return IN_PLACE if flagged and _ELEMENTWISE.match(key(name)) else None


def weight(layer: OldValue, name: str) -> OldValue:
    rank = 1 if name == "bias" else {"Linear": 2, "Embedding": 2, "Conv1d": 3, "Conv2d": 4}.get(str(layer.ref))
    return PARAMETER._replace(rank=1 if "Norm" in str(layer.ref) else rank)


def functional(name: str, call: EvaluatedCall) -> OldValue:
    """Returns the result of `F.name(...)`."""
    _note_sizes(name, tuple(arg for arg in call.args[1:] if arg.kind != "tensor"), call)
    result = _result(OldValue("layer", ref=name, constant=_option(name, call)), call)
    return result._replace(grad=derived(*call.everything).grad) if result.kind == "tensor" else result


def applied(layer: OldValue, call: EvaluatedCall, invoke: Callable[[OldValue, EvaluatedCall], OldValue]) -> OldValue:
    """Returns the result of `layer(...)`. `invoke` calls the project's modules that a `Sequential` holds."""
    if layer.ref != "Sequential":
        return _result(layer, call)
    x = call.get(0)
    if layer.items is None:
        x = derived(x)._replace(strided=x.strided)  # its layers come in an unknown order
        invoke(layer.contents(), call.with_args(x))
        return x._replace(wrap="variable", grad=True)
    for child in layer.items:
        x = invoke(child, call.with_args(x))
    return x


def _result(layer: OldValue, call: EvaluatedCall) -> OldValue:
    name, x = key(str(layer.ref)), call.get(0, "input")
    new = derived(*call.everything)._replace(dtype="float", wrap="variable", grad=True)
    if layer.constant == IN_PLACE:
        call.facts.use(x, "written")
    if is_loss(name):
        return new._replace(per_sample=True) if layer.constant == UNREDUCED else new._replace(rank=0, single=True)
    if _ELEMENTWISE.match(name):
        return new._replace(rank=x.rank, last=x.last, single=x.single, strided=x.strided)
    if name == "linear":
        return new._replace(rank=x.rank, last=layer.last)
    if name == "embedding":
        return new._replace(rank=None if x.rank is None else max(x.rank, 1) + 1, last=layer.last)
    if name in ("lstm", "gru", "rnn"):
        state = new._replace(rank=3)
        output = state if x.kind == "tensor" else new._replace(kind="unknown", dtype=None)
        return tuple_of((output, tuple_of((state, state)) if name == "lstm" else state))
    if name.endswith("cell"):
        state = new._replace(rank=2)
        return tuple_of((state, state)) if name == "lstmcell" else state
    if (spatial := re.search(r"(\d)d$", name)) and "maxpool" not in name and "pad" not in name:
        return new._replace(rank=int(spatial[1]) + 2 if "pool" not in name else x.rank, strided=x.strided)
    if re.search("pad|upsample|interpolate|gridsample|pixelshuffle", name) or (spatial and x.kind == "tensor"):
        return new._replace(rank=x.rank, strided=x.strided)
    return new._replace(kind="unknown", dtype=None)
