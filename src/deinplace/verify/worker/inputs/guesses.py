"""Likely values for a parameter, best first, from its name, annotation, default, documentation and use."""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator
from typing import Any

from torch import nn

from ..execution.building import resolve
from ..execution.recipes import COUNT, FLOAT, INDEX, MASK, OMIT, TARGET, Place, Spec, const, sequence, size
from ..execution.recorder import reference
from ..execution.world import World
from ..reading.signatures import EMPTY, Parameter, callee, parameters
from ..reading.usage import Usage, definition, first_layer, methods, usage_in_script, usage_of

SIDE = 4
"""Every length starts the same, so that only ranks and kinds can be wrong. Variants pull them apart later."""
IMAGE_SIDE = 8
NESTING = 2


def _layer(name: str) -> Spec:
    return Spec("ref", ("torch.nn", name))


INTEGERS = sequence(const(n) for n in (2, 1, 3, 1))
BY_NAME: list[tuple[str, list[Spec]]] = [
    (r"device", [const("cpu")]),
    (r"dtype", [Spec("ref", ("torch", "float32"))]),
    (r"(use|is|has|with|return|do|apply|no)_\w+|bias|affine|training|verbose|inplace|\w*cuda",
     [const(False), const(True)]),
    (r"\w*(kernel|filter)_?size|k_?size|kernel", [size(3), size(1)]),
    (r"\w*(stride|dilation|groups?|cardinality|expansion|padding|pad|dim_index|axis)", [size(1), size(2), const(0)]),
    (r"(n|num|nb)_?(heads?|layers?|blocks?|repeats?)|n?heads?|depth|reduction|patch_size|\w*_factor", [size(2)]),
    (r"\w*(drop|dropout|prob|rate|_p)|p|lr|eps|epsilon|momentum|\w*decay|dt|tol|tolerance|smoothing", [const(0.1)]),
    (r"alpha|beta|gamma|tau|lam\w*|temp(erature)?|\w*thresh(old)?|margin|scale|\w*ratio|\w*coef\w*|std|sigma",
     [const(0.5)]),
    (r"\w*act(ivation)?(_layer|_cls|_class)", [_layer("ReLU")]),
    (r"\w*norm(_layer|_cls|_class)", [_layer("BatchNorm2d"), _layer("LayerNorm"), _layer("BatchNorm1d")]),
    (r"\w*conv(_layer|_cls|_class)", [_layer("Conv2d")]),
    (r"params|parameters", [Spec("parameters")]),
    (r"\w*optim(izer)?|opt", [Spec("optimizer")]),
    (r"criterion|loss_f\w*", [Spec("make", ("torch.nn", "MSELoss")), Spec("make", ("torch.nn", "CrossEntropyLoss"))]),
    (r"\w*names|keys", [sequence(map(const, "abcd"))]),
    (r"\w*(name|mode|kind|type|prefix)", [const("a")]),
    (r"\w*shape", [sequence([size(SIDE)] * n, "tuple") for n in (1, 2, 3)]),
    (r"(n|num|nb|max)_\w+|\w*(size|dim|channels|chs|planes|width|height|length|len|steps|epochs?|count)|[nk]|horizon",
     [size(SIDE)]),
    (r"step|idx|index|i|j|t|pos|start|offset|label", [const(1)]),
]  # fmt: skip
OTHER_NUMBERS: dict[type, tuple[float, ...]] = {float: (0.0, 0.2, 2.0), int: (1, 2)}
MASK_NAME = re.compile(r"\w*mask\w*|(is|has)_\w+|valid|done|keep|visible|active|absent")
INDEX_NAME = re.compile(r"\w*(ids|idxs?|indices|index|labels)|symbols|words|classes")
LIST_NAME = re.compile(r"\w*(sizes|dims|widths|depths|_list|hiddens)|layers|channels|filters|strides|blocks|cfg")


def plain_value(name: str) -> Any:
    """Returns a number, a flag or a text that suits a name."""
    specs = (spec for pattern, options in BY_NAME if re.fullmatch(pattern, name.lower()) for spec in options)
    return next((spec.value for spec in specs if spec.kind in ("const", "size")), SIDE)


def documented(function: Any, name: str) -> tuple[tuple[int, ...], bool] | None:
    """Returns the shape that a docstring gives a parameter, as in `boxes: (n, 4)`, and whether it is boolean."""
    text = getattr(function, "__doc__", None) or ""
    shape = r"[(\[]((?:[\w +*/-]+,)+[\w +*/-]*)[)\]]"
    found = re.search(rf"\b{re.escape(name)}\b[^.;\n]{{0,30}}?{shape}( bool)?", text)
    if not found:
        return None
    axes = [axis.strip() for axis in found[1].split(",") if axis.strip()]
    return tuple(int(axis) if axis.isdigit() and 0 < int(axis) < 300 else SIDE for axis in axes), bool(found[2])


class Guesser:
    def __init__(self, world: World) -> None:
        self._world = world
        self._usages: dict[tuple[Any, str], tuple[Any, Usage]] = {}
        self._known: dict[tuple[Any, str, bool], list[Spec]] = {}

    def make(self, home: tuple[str, str], nesting: int = NESTING) -> Spec:
        target = resolve(self._world, home)
        return Spec("make", home, self.arguments(target, target, nesting))

    def arguments(self, target: Any, owner: Any, nesting: int = NESTING) -> tuple[tuple[str, Spec], ...]:
        listed = [each for each in parameters(target) if each.name != "ctx"]
        parts = [(each.key, self.options(each, owner, nesting)[0]) for each in listed]
        floats = [spec for _, spec in parts if spec.kind == FLOAT]
        first = next((key for key, spec in parts if spec.kind == FLOAT), None)
        layer = first_layer(owner) if isinstance(owner, nn.Module) else None
        for position, (each, (key, spec)) in enumerate(zip(listed, parts)):
            if spec.kind not in (FLOAT, MASK, INDEX) or self._shape(each, usage := self._usage(each, owner)):
                continue
            if (
                key == first
                and layer
                and usage.roles != {"iterated"}
                and not any(self._usage(other, owner).layer for other in listed)
            ):
                floats[0] = taken_by(layer, usage)
                parts[position] = key, floats[0]
            elif floats and key != first:  # a mask or a label has one entry for each vector
                shape = floats[0].value if spec.kind == FLOAT else floats[0].value[:-1]
                parts[position] = key, spec.shaped(_at_least(shape or (SIDE,), usage))
        return tuple(parts)

    def options_at(self, recipe: Spec, place: Place, built: Any) -> list[Spec]:
        """Returns the guesses for an argument inside a recipe.

        `built` is the recipe's target, if that could be built.
        """
        holder = recipe.at(place[:-1])
        if holder.kind == "script":
            return self.for_script(holder.value, place[-1])
        if holder.kind in ("config", "dict"):
            return self.named(str(place[-1]), constructing=holder.kind == "config")
        if holder.kind == "make":
            target = owner = resolve(self._world, holder.value)
        elif holder.kind == "call" and built is not None and place != (TARGET,):
            target, owner = callee(built, holder.value), built
        else:
            return []
        return next((self.options(each, owner) for each in parameters(target) if each.key == place[-1]), [])

    def named(self, name: str, constructing: bool) -> list[Spec]:
        return list(self._values(Parameter(name, EMPTY, "", None), Usage(), constructing, nesting=0))

    def for_script(self, path: str, name: str) -> list[Spec]:
        """Returns the guesses for a variable whose own statement cannot run here."""
        usage = usage_in_script(self._world.sources, path, name)
        return list(self._values(Parameter(name, EMPTY, "", None), usage, constructing=False, nesting=0))

    def options(self, parameter: Parameter, owner: Any, nesting: int = NESTING) -> list[Spec]:
        key = parameter.function, parameter.key, isinstance(owner, type)
        if key not in self._known or isinstance(owner, nn.Module):
            found = list(self._options(parameter, owner, nesting))
            self._known[key] = list({repr(spec): spec for spec in found}.values())
        return self._known[key]

    def _usage(self, parameter: Parameter, owner: Any) -> Usage:
        name = parameter.name
        if name == "*":
            name = inspect.getfullargspec(inspect.unwrap(parameter.function)).varargs or ""
        if (key := (parameter.function, name)) not in self._usages or self._usages[key][0] is not owner:
            self._usages[key] = owner, usage_of(self._world.sources, parameter.function, name, owner)
        return self._usages[key][1]

    def _options(self, parameter: Parameter, owner: Any, nesting: int) -> Iterator[Spec]:
        default, usage = parameter.default, self._usage(parameter, owner)
        constructing = isinstance(owner, type) or (inspect.isfunction(owner) and self._builds_layers(owner))
        if parameter.key == "*":
            items = [size(SIDE) if constructing else Spec(FLOAT, (SIDE, SIDE))] * 2
            if not constructing and isinstance(owner, nn.Module) and (layer := first_layer(owner)):
                items = [taken_by(layer, Usage())] * 2
            guesses = [OMIT, sequence(items[:1]), sequence(items)]
            yield from guesses if constructing else [*guesses[1:], OMIT]
            return
        if default is not EMPTY:
            yield OMIT
        if isinstance(default, bool):
            yield const(not default)
        elif isinstance(default, (int, float, str)):
            yield from (
                const(option) for option in usage.options if type(option) is type(default) and option != default
            )
            others = OTHER_NUMBERS.get(type(default), ())
            yield from (const(other) for other in others if other != default)
        elif default is EMPTY or default is None or (isinstance(default, (dict, list, tuple)) and not default):
            yield from self._values(parameter, usage, constructing, nesting)
            if default is EMPTY:
                yield const(None)

    def _values(self, parameter: Parameter, usage: Usage, constructing: bool, nesting: int) -> Iterator[Spec]:
        name, annotation, roles = parameter.name.lower(), parameter.annotation, usage.roles
        tensor = self._tensor(parameter, usage)
        is_list = re.search(r"(?i)list|tuple|sequence|iterable", annotation) and not re.search(
            r"Union|\|", annotation.replace("| None", "")
        )
        is_tensor = "Tensor" in annotation or "tensor" in roles or usage.layer or usage.least_rank > 1
        by_name = next((specs for pattern, specs in BY_NAME if re.fullmatch(pattern, name)), [])
        if name == "device":  # a guessed number would name a GPU
            yield from by_name
            return
        yield from (const(option) for option in usage.options if isinstance(option, str))
        if nesting:
            yield from self._instances(parameter, usage, nesting)
        if usage.keys or "mapping" in roles or re.search(r"Dict|dict|Mapping", annotation):
            keys = usage.keys or "abcd"
            yield Spec(
                "dict", None, tuple((key, self.named(key, constructing and bool(usage.keys))[0]) for key in keys)
            )
        if not is_tensor:
            yield from (spec for spec in by_name if spec.kind not in ("const", "size", "tuple"))
            if "factory" in roles or re.search(r"Type\[|type\[", annotation):
                yield from (Spec("ref", home) for home in self._layer_classes()[:3] if re.search("block|cell", name))
                yield Spec("factory")
            if "called" in roles or re.search(r"Module|Callable", annotation):
                yield from (sequence([Spec("layer")] * 2),) if is_list else (Spec("layer"), Spec("factory"))
            if fields := [key for key, called in usage.attributes.items() if not called]:
                yield Spec("config", None, tuple((key, self.named(key, constructing)[0]) for key in fields))
            scalar = re.search(r"\b(bool|int|float|str)\b", annotation)
            if is_list or (constructing and ("iterated" in roles or usage.least_rank or usage.unpacked)):
                count = usage.unpacked or (2 if "uple" in annotation else SIDE)
                yield sequence(
                    [
                        const(0.5)
                        if scalar and scalar[1] == "float"
                        else size(2 if re.search("layers|depth|block", name) else SIDE)
                    ]
                    * count
                )
            if scalar:
                kind = {"bool": bool, "int": int, "float": float, "str": str}[scalar[1]]
                yield from (spec for spec in by_name if type(spec.value) is kind)
                yield from {
                    bool: [const(False), const(True)],
                    int: [size(SIDE)],
                    float: [const(0.5)],
                    str: [const("a")],
                }[kind]
            if (
                not usage.least_rank
                and "iterated" not in roles
                and not (roles & {"mask", "index", "subscript"} and tensor.kind != FLOAT)
            ):
                yield from by_name
            if "flag" in roles:
                yield from (const(True), const(False))
            if constructing and LIST_NAME.fullmatch(name) and "count" not in roles:
                yield sequence([size(SIDE)] * SIDE)
            if constructing or "count" in roles:
                yield size(SIDE)
        if usage.items_unpacked:
            pair = [tensor] * usage.items_unpacked
            numbers = sequence(sequence((const((n + k) % 3) for k in range(len(pair))), "tuple") for n in range(SIDE))
            yield numbers if "integers" in roles else sequence([sequence(pair, "tuple")] * 2)
            yield numbers
        elif "integers" in roles:
            yield INTEGERS
        if (is_list or "list" in roles or usage.unpacked) and tensor.kind == FLOAT:
            yield sequence([tensor] * (usage.unpacked or 2), "tuple" if usage.unpacked else "list")
        yield tensor
        yield from by_name
        yield from (size(SIDE), const(0.5), INTEGERS, sequence([tensor] * SIDE), Spec("layer"), Spec("factory"))
        if constructing and nesting:
            layers = [self.make(home, 0) for home in self._layer_classes()[:3]]
            yield from (*layers, *(sequence([layer] * 2) for layer in (Spec("layer"), *layers)))

    def _shape(self, parameter: Parameter, usage: Usage) -> tuple[int, ...] | None:
        """Returns a parameter's likely shape, or None if nothing says what its rank is."""
        if written := documented(parameter.function, parameter.name):
            return written[0]
        if usage.item_layer:
            return (SIDE, *taken_by(usage.item_layer, Usage()).value)
        if usage.layer:
            return tuple(taken_by(usage.layer, usage).value)
        return _at_least((SIDE,) * usage.rank, usage) if usage.rank else None

    def _tensor(self, parameter: Parameter, usage: Usage) -> Spec:
        name, written = parameter.name.lower(), documented(parameter.function, parameter.name)
        shape = self._shape(parameter, usage) or _at_least((SIDE, SIDE), usage)
        if usage.layer and not written:
            return taken_by(usage.layer, usage)
        if (
            "mask" in usage.roles
            or MASK_NAME.fullmatch(name)
            or (written and written[1])
            or "BoolT" in parameter.annotation
        ):
            return Spec(MASK, shape)
        if re.fullmatch(r"\w*(lengths|lens|counts)", name) and "tensor" not in usage.roles:
            return Spec(COUNT, (SIDE,))
        is_index = usage.roles & {"index", "subscript"} or INDEX_NAME.fullmatch(name) or "LongT" in parameter.annotation
        return Spec(INDEX, (usage.unpacked, 2 * SIDE) if usage.unpacked else shape) if is_index else Spec(FLOAT, shape)

    def _instances(self, parameter: Parameter, usage: Usage, nesting: int) -> Iterator[Spec]:
        """Yields objects of the project's classes that the parameter's annotation, name or use points to."""
        scope = getattr(inspect.unwrap(parameter.function), "__globals__", {})
        words = set(re.findall(r"\w+", parameter.annotation))
        for name, value in list(scope.items()):
            if not (isinstance(value, type) and self._world.owns(value.__module__)):
                continue
            named = name in words or name.lower() == parameter.name.replace("_", "")
            if not named and usage.attributes and "tensor" not in usage.roles:
                known = {word for method in methods(value) for word in method.__code__.co_names}
                named = set(usage.attributes) <= known.union(dir(value), getattr(value, "__annotations__", ()))
            elif not named and "called" in usage.roles and re.fullmatch(r"model|net|network|module", parameter.name):
                named = issubclass(value, nn.Module)
            if named and (home := self._home(value)):
                is_class = "factory" in usage.roles or re.search(r"[Tt]ype\[", parameter.annotation)
                yield Spec("ref", home) if is_class else self.make(home, nesting - 1)

    def _home(self, definition: Any) -> tuple[str, str] | None:
        return reference(definition, self._world.watched.__contains__)

    def _layer_classes(self) -> list[tuple[str, str]]:
        own = (value for module in self._world.loaded() for value in vars(module).values() if isinstance(value, type))
        homes = (self._home(value) for value in own if issubclass(value, nn.Module))
        return [home for home in homes if home and home[0] in self._world.watched]

    def _builds_layers(self, function: Any) -> bool:
        names = getattr(getattr(inspect.unwrap(function), "__code__", None), "co_names", ())
        scope = inspect.unwrap(function).__globals__
        values = (scope.get(name, getattr(nn, name, None)) for name in names if name[:1].isupper())
        builds = any(isinstance(value, type) and issubclass(value, nn.Module) for value in values)
        return builds and "backward" not in names and definition(self._world.sources, function) is not None


def _at_least(shape: tuple[int, ...], usage: Usage) -> tuple[int, ...]:
    lengths = [SIDE] * (usage.least_rank - len(shape)) + list(shape)
    for axis, least in usage.least_lengths.items():
        if -len(lengths) <= axis < len(lengths):
            lengths[axis] = max(lengths[axis], least)
    return tuple(lengths)


def taken_by(layer: nn.Module, usage: Usage) -> Spec:
    """Returns an input that a standard layer accepts."""
    if isinstance(layer, (nn.Embedding, nn.EmbeddingBag)):
        return Spec(INDEX, (SIDE,) * (usage.rank or 2))
    names = ("in_channels", "num_features", "num_channels", "in_features", "input_size", "embed_dim")
    width = next((getattr(layer, name) for name in names if hasattr(layer, name)), None)
    width = width or [SIDE, *getattr(layer, "normalized_shape", ())][-1]
    if isinstance(layer, (nn.modules.conv._ConvNd, nn.modules.batchnorm._NormBase, nn.GroupNorm)):
        names_axes = re.search(r"(\d)d", " ".join(base.__name__ for base in type(layer).__mro__))
        axes = int(names_axes[1]) if names_axes else 2
        axes = usage.rank - 2 if usage.rank else 0 if isinstance(layer, nn.BatchNorm1d) else axes
        return Spec(FLOAT, (SIDE - 1 if width > 16 else SIDE, width, *[IMAGE_SIDE] * axes))
    rank = usage.rank or max(usage.least_rank, 3 if isinstance(layer, (nn.RNNBase, nn.MultiheadAttention)) else 2)
    return Spec(FLOAT, (*[SIDE] * (rank - 1), width))
