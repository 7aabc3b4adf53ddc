"""Extends `deinplace/torchfacts/operators.json` to the installed torch, by calling it and watching memory and autograd.

To start afresh, empty the table to `{}`, and run this under each version that the table is to cover, newest first.
"""

from __future__ import annotations

import inspect
import json
import re
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial, reduce
from types import CodeType
from typing import Any

import numpy as np
import torch
from operator_recipes import CONSTRUCTORS, EXTRA, INPUTS, LAYERS, ONLY, SEARCH
from torch import Tensor, nn

from deinplace.torchfacts.operators import OUTPUT, TABLE, VARIES, Dtype, Returns

NAMESPACES = (torch, nn.functional, torch.linalg, torch.fft, torch.special)
# Internals, global settings, other layouts, and ways out to raw memory.
SKIPPED = re.compile(
    r"_|cudnn|miopen|mkldnn|fbgemm|native_|batch_norm_|sym_|q_|.*(quantize|sparse|storage|data_ptr|autocast|_enabled)"
    r"|(manual_seed|initial_seed|seed|save|wait|fork|cond|set_|get_(?!device)|has_torch|handle_torch|boolean_d|assert_)"
    r"|(resize|resize_as|module_load|to_mkldnn|reinforce|segment_reduce|embedding_renorm_|grid_sampler.*|index)$"
    r"|(rename_?|refine_names|align_to|has_names)$"
)
NOT_LAYERS = re.compile(r"Module|Parameter|Sequential|Container|Lazy|.*(Base|Options)$")
OTHER_DTYPES = (torch.half, torch.bfloat16, torch.int32, torch.int16, torch.int8, torch.uint8, torch.bool)
COMPLEX_DTYPES = (torch.complex32, torch.complex64, torch.complex128)

Change = Callable[[int, Tensor], Tensor]
"""Alters the nth float operand of a call."""
Row = list[Any]


def _cast(dtype: torch.dtype, only: int | None = None) -> Change:
    return lambda n, x: x.to(dtype) if only in (None, n) else x


def _unchanged(n: int, x: Tensor) -> Tensor:
    return x


DTYPE_CHANGES = [_cast(torch.double), _cast(torch.long), *(_cast(torch.double, n) for n in range(3))]
MEMORY_CHANGES: list[Change] = [
    lambda n, x: x.mT.contiguous().mT if x.dim() > 1 else x,
    lambda n, x: torch.stack([x, x], -1)[..., 0],
    lambda n, x: x[:1].clone(),
    lambda n, x: x[..., :1].clone(),
    *map(_cast, OTHER_DTYPES + COMPLEX_DTYPES),
]


@cache
def _compiled(text: str) -> CodeType:
    return compile(f"collect({text})", "<recipe>", "eval")


@cache
def _noise(shape: tuple[int, ...], n: int) -> Tensor:
    return torch.rand(shape, generator=torch.Generator().manual_seed(n))


def _arguments(text: str, change: Change = _unchanged) -> tuple[tuple[Any, ...], dict[str, Any]]:
    count = iter(range(100))

    def floats(shape: tuple[int, ...], finish: Callable[[Tensor], Tensor]) -> Tensor:
        n = next(count)
        return change(n, finish(_noise(shape, n)))

    names = {
        "torch": torch,
        "collect": lambda *args, **kwargs: (args, kwargs),
        "f": lambda *shape: floats(shape, lambda x: 2 * x - 1),
        "p": lambda *shape: floats(shape, torch.clone),
        "spd": lambda: floats((3, 3), lambda x: x @ x.T + torch.eye(3)),
        "i": lambda *shape: (_noise(shape, 50) * 2).long() + 1,
        "m": lambda *shape: _noise(shape, 51) > 0.5,
    }
    return eval(_compiled(text), names)  # type: ignore[no-any-return]


def _tensors(value: object) -> list[Tensor]:
    if isinstance(value, tuple | list):
        return [tensor for item in value for tensor in _tensors(item)]
    if isinstance(value, np.ndarray):
        return [torch.from_numpy(value)]
    return [value] if isinstance(value, Tensor) else []


def _overlap(a: Tensor, b: Tensor) -> bool:
    first, second = a.untyped_storage(), b.untyped_storage()
    return max(first.data_ptr(), second.data_ptr()) < min(s.data_ptr() + s.nbytes() for s in (first, second))


@dataclass(frozen=True)
class Call:
    """A callable and a recipe for its arguments."""

    target: Callable[..., Any]
    text: str

    def attempt(self, change: Change = _unchanged) -> Outcome | None:
        try:
            args, kwargs = _arguments(self.text, change)
            dtypes = [x.dtype for x in _tensors(args)]
            shapes = [x.shape for x in _tensors(args)]
            return Outcome(args, dtypes, shapes, self.target(*args, **kwargs))
        except Exception:
            return None


@dataclass(frozen=True)
class Outcome:
    args: tuple[Any, ...]
    dtypes: list[torch.dtype]
    shapes: list[torch.Size]
    result: Any

    def shares(self) -> bool:
        return any(_overlap(out, x) for out in _tensors(self.result) for x in _tensors(self.args))

    def returns_operand(self) -> bool:
        return any(out is x for out in _tensors(self.result) for x in _tensors(self.args))

    def promotes_plainly(self) -> bool:
        """Widened masks, 0-dim operands and float literals beside integers follow rules of their own."""
        widened = set(self.dtypes) == {torch.bool} and any(x.dtype != torch.bool for x in _tensors(self.result))
        literal = any(isinstance(arg, float) for arg in self.args) and torch.long in self.dtypes
        return not literal and not widened and all(self.shapes)

    def keeps_shape(self) -> bool:
        try:
            return bool(self.shapes) and self.result.shape == np.broadcast_shapes(*self.shapes)
        except (AttributeError, ValueError):
            return False


def _schemas(target: Any) -> list[Any]:
    """The overloads that write to no `out=` argument."""
    found = torch._C._jit_get_schemas_for_operator(f"aten::{target.__name__}")
    return [s for s in found if not any(a.is_out or "Dimname" in str(a.type) for a in s.arguments)]


def _parameters(kind: str, target: Any) -> list[str]:
    if inspect.isfunction(target) or kind == "layer":
        found = inspect.signature(target).parameters.values()
        return [p.name for p in found if p.kind in (p.POSITIONAL_ONLY, p.POSITIONAL_OR_KEYWORD)]
    overloads = [s for s in _schemas(target) if any("Tensor" in str(a.type) for a in s.arguments)]
    names: list[str] = max(([a.name for a in s.arguments if not a.kwarg_only] for s in overloads), key=len, default=[])
    if kind == "method":
        return ["self", *(name for name in names if name != "self")]
    return ["input" if name == "self" else name for name in names]


def _returns(target: Any, name: str, outcomes: list[Outcome]) -> Returns:
    if not any(_tensors(o.result) for o in outcomes):
        return "python"
    if name.endswith("_") and all(o.result is o.args[0] for o in outcomes):
        return "self"
    if all(o.shares() and not o.returns_operand() for o in outcomes):
        return "view"
    schemas = [] if inspect.isfunction(target) else _schemas(target)
    declared = any(r.alias_info for s in schemas for r in s.returns if "Tensor" in str(r.type))
    return "maybe_self" if declared or any(o.shares() for o in outcomes) else "fresh"


def _dtype(outcomes: list[Outcome]) -> Dtype:
    seen = [(o.dtypes, results[0].dtype) for o in outcomes if (results := _tensors(o.result))]

    def promoted(dtypes: list[torch.dtype]) -> torch.dtype:
        return reduce(torch.promote_types, dtypes, torch.bool)

    rules: dict[Dtype, Callable[[list[torch.dtype]], torch.dtype | None]] = {
        "bool": lambda dtypes: torch.bool,
        "long": lambda dtypes: torch.long,
        "same": lambda dtypes: dtypes[0] if dtypes else None,
        "promoted": promoted,
        "float": lambda dtypes: promoted([*dtypes, torch.float32]),
    }
    fitting = (name for name, rule in rules.items() if seen and all(rule(given) == got for given, got in seen))
    return next(fitting, "other")


def _backward_reads(call: Call, trigger: int | None) -> tuple[set[int], bool]:
    """The positions that backward reads when one operand needs a gradient, and whether the result needs one."""
    args, kwargs = _arguments(call.text)
    for x in _tensors(args[trigger]) if trigger is not None else ():
        if x.is_floating_point() and x.grad_fn is None and not x.requires_grad:
            x.add_(torch.zeros((), requires_grad=True))  # Not a leaf, so that it may be written to.
    packed: list[Tensor] = []
    read: list[Tensor] = []

    def note(seen: list[Tensor], x: Tensor) -> Tensor:
        seen.append(x)
        return x.detach()

    try:
        with torch.autograd.graph.saved_tensors_hooks(partial(note, packed), partial(note, read)):
            results = _tensors(call.target(*args, **kwargs))
    except Exception:
        return set(), False
    live = [out for out in results if out.requires_grad]
    try:
        torch.autograd.backward(live, [torch.ones_like(out) for out in live])
    except Exception:
        read = packed
    places = [(OUTPUT, live), *((n, _tensors(arg)) for n, arg in enumerate(args))]
    owners = (next((n for n, group in places if any(_overlap(x, y) for y in group)), None) for x in read)
    return {n for n in owners if n is not None}, bool(live)


def _saves(calls: list[Call]) -> tuple[list[Any], bool]:
    triggers: dict[int, set[int]] = {}
    always: set[int] = set()
    differentiable = False
    for call in calls:
        floats = [
            n for n, arg in enumerate(_arguments(call.text)[0]) if any(x.is_floating_point() for x in _tensors(arg))
        ]
        for trigger in [None, *floats] if isinstance(call.target, nn.Module) else floats:
            positions, live = _backward_reads(call, trigger)
            differentiable |= live
            for position in positions:
                triggers.setdefault(position, set()).update([] if trigger is None else [trigger])
            if trigger is None:
                always |= positions
    return [[n, [] if n in always else sorted(triggers[n])] for n in sorted(triggers)], differentiable


def _is_twin(twin: Callable[..., Any], call: Call) -> bool:
    results, states = [], []
    for version in (call, Call(twin, call.text)):
        torch.default_generator.manual_seed(0)
        outcome = version.attempt()
        if outcome is None:
            return False
        results.append(outcome.result)
        states.append(torch.get_rng_state())
    a, b = results
    return a.dtype == b.dtype and a.shape == b.shape and torch.allclose(a, b, 0, 0, True) and torch.equal(*states)


def _layer_calls(target: type[nn.Module]) -> Iterator[Call]:
    recipes = LAYERS.get(target.__name__) or [f"{built}|{given}" for built in CONSTRUCTORS for given in INPUTS]
    for recipe in recipes:
        built, _, given = recipe.partition("|")
        for training in (True, False):
            made = Call(target, built).attempt()
            if made and not getattr(made.result, "inplace", False):
                yield Call(made.result.train(training), given)


def _function_calls(target: Any, name: str, parameters: list[str]) -> Iterator[Call]:
    limit = min((n for n, p in enumerate(parameters) if p in ("inplace", "out", "_stacklevel")), default=None)
    for text in ONLY.get(name) or [*SEARCH, *EXTRA.get(name.rstrip("_"), ())]:
        if limit is None or len(_arguments(text)[0]) <= limit:
            yield Call(target, text)


def probe(kind: str, owner: Any, name: str) -> Row | None:
    """One row of the table, or None if no recipe fits."""
    target = getattr(owner, name)
    parameters = _parameters(kind, target)
    candidates = _layer_calls(target) if kind == "layer" else _function_calls(target, name, parameters)
    tried = [(call, outcome) for call in candidates if (outcome := call.attempt())]
    if not tried:
        return None
    calls, plain = [call for call, _ in tried], [outcome for _, outcome in tried]
    typed = plain + [o for call in calls for change in DTYPE_CHANGES if (o := call.attempt(change))]
    every = typed + [o for call in calls for change in MEMORY_CHANGES if (o := call.attempt(change))]
    returns = _returns(target, name, every)
    regular = [o for o in typed if o.promotes_plainly()] or typed
    saves, differentiable = _saves(calls)
    twin = getattr(owner, name[:-1], None) if returns == "self" else None
    return [
        returns,
        returns != "python" and all(isinstance(o.result, tuple | list) for o in plain),
        saves,
        differentiable,
        "same" if returns == "self" else _dtype(regular),
        all(o.keeps_shape() for o in every),
        " ".join(parameters),
        name[:-1] if callable(twin) and all(_is_twin(twin, call) for call in calls) else None,
    ]


def targets() -> Iterator[tuple[str, Any, str]]:
    """The kind, namespace and name of everything to probe."""
    for name in dir(Tensor):
        if not SKIPPED.match(name) and callable(getattr(Tensor, name)):
            yield "method", Tensor, name
    for module in NAMESPACES:
        for name in dir(module):
            target = getattr(module, name)
            if SKIPPED.match(name) or not (inspect.isroutine(target) or (module is torch and name in ONLY)):
                continue
            if module is not torch or name in ONLY or name in torch.functional.__all__ or _schemas(target):
                yield "function", module, name
    for name in nn.modules.__all__:
        if not NOT_LAYERS.match(name):
            yield "layer", nn, name


def key(kind: str, owner: Any, name: str) -> str:
    return f"{kind} {name}" if kind == "method" else f"{kind} {owner.__name__}.{name}"


def covering(known: Row, probed: Row) -> Row:
    """A row that claims only what holds both in the table's versions and in the probed one."""
    returns, many, saves, differentiable, dtype, elementwise, parameters, twin, *varies = known
    if not (parameters.startswith(probed[6]) or probed[6].startswith(parameters)):
        raise ValueError(f"the parameters `{parameters}` have become `{probed[6]}`")
    triggers: dict[int, list[int]] = {}
    for position, own in (*saves, *probed[2]):
        earlier = triggers.get(position, own)
        triggers[position] = sorted({*earlier, *own}) if earlier and own else []
    return [
        returns if returns == probed[0] else "maybe_self",
        many and probed[1],
        [[position, triggers[position]] for position in sorted(triggers)],
        differentiable or probed[3],
        dtype if dtype == probed[4] else "other",
        elementwise and probed[5],
        parameters,
        twin if twin == probed[7] else None,
        *([VARIES] if varies or saves != probed[2] else []),
    ]


def save(probed: dict[str, Row]) -> None:
    rows = json.loads(TABLE.read_text())
    rows |= {name: covering(rows.get(name, row), row) for name, row in probed.items()}
    rows["method cuda"] = rows["method cpu"]  # The same move, and it needs a device to probe.
    lines = (f"{json.dumps(name)}:{json.dumps(rows[name], separators=(',', ':'))}" for name in sorted(rows))
    TABLE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def main() -> None:
    warnings.simplefilter("ignore")
    rows = {key(*target): row for target in targets() if (row := probe(*target))}
    save(rows)
    print(f"{len(rows)} operators. Unknown:", *(name for target in targets() if (name := key(*target)) not in rows))


if __name__ == "__main__":
    main()
