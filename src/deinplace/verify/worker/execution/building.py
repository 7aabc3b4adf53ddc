"""Turns specs into values of one version."""

from __future__ import annotations

import contextlib
import copy
import functools
import importlib
import io
import math
import os
import pickle
import zlib
from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import nn

from ..process import cuda, tracer
from ..process.tracer import ELEMENT_WORK, TooLarge
from ..process.weights import LARGE, POOL, pool, pooled_noise, quick_weights
from .modules import Stub
from .recipes import (
    ALL_INPUTS,
    BINARY,
    COUNT,
    FROZEN,
    INDEX,
    MASK,
    ORDER,
    POSITIVE,
    SEQUENCES,
    TENSORS,
    UNIT,
    Place,
    Setting,
    Spec,
)
from .stand_ins import Config
from .world import World

SCALES = {"small": 0.05, "large": 3.0}
RANGES = {INDEX: (0, 3), BINARY: (0, 2), COUNT: (1, 4)}
MANY = 32
JITTER = 2e-7
PREPARED = "_prepared_for_comparison"
MOST_ELEMENTS = 2_000_000


def generator(*keys: object) -> torch.Generator:
    """Returns random numbers that depend on the keys alone, and not on what the user's code has drawn."""
    return torch.Generator().manual_seed(zlib.crc32(repr(keys).encode()))


def drawn(like: torch.Tensor, *keys: object) -> torch.Tensor:
    """Returns such normal numbers, in a tensor's shape and on its device."""
    return torch.randn(like.shape, generator=generator(*keys), device="cpu").to(like.device)


class AnyLayer(nn.Module):
    """Stands for a layer or a function that the caller supplies. It keeps the shape, or sets one axis."""

    def __init__(self, *sizes: object, **options: object) -> None:
        super().__init__()
        widths = [each for each in sizes[:2] if isinstance(each, int)]
        self.project = nn.Linear(widths[0], widths[1]) if len(widths) == 2 else None
        self.gain = nn.Parameter(torch.tensor(0.8))

    def forward(self, x: torch.Tensor, *others: object, **options: object) -> torch.Tensor:
        if self.project is not None:
            axis = 1 if x.dim() > 3 or x.size(-1) != self.project.in_features else -1
            x = self.project(x.movedim(axis, -1)).movedim(-1, axis)
        return torch.sin(x * self.gain) + 0.5 * x


def resolve(world: World, reference: tuple[str, str]) -> Any:
    home, name = reference
    module = world.module(home) if os.path.isabs(home) else importlib.import_module(home)
    found = functools.reduce(getattr, name.split("."), module)
    return found() if isinstance(found, Stub) else found  # which says why it is missing


def switches(model: object) -> list[tuple[nn.Module, str]]:
    """Returns the boolean attributes of the layers that are not torch's own, but for `inplace`, which edits change."""
    layers = model.modules() if isinstance(model, nn.Module) else ()
    return [
        (layer, name)
        for layer in layers
        if not type(layer).__module__.startswith("torch.")
        for name, value in vars(layer).items()
        if isinstance(value, bool) and name not in ("training", PREPARED) and "inplace" not in name.replace("_", "")
    ]


class Builder:
    """Builds the values of one run.

    With `jitter`, floats are off by about one rounding error, which shows how much the code magnifies it.
    """

    def __init__(self, world: World, setting: Setting, jitter: bool = False) -> None:
        self._world, self._setting, self._jitter = world, setting, jitter
        self.device = setting.device
        self.sources: dict[Place, torch.Tensor] = {}
        """The leaves that receive the inputs' gradients."""
        self._layers: list[nn.Module] = []
        self._loops = False

    def arguments(self, parts: Iterable[tuple[str, Spec]], place: Place) -> dict[str, Any]:
        return {key: _OMITTED if spec.kind == "omit" else self.build(spec, (*place, key)) for key, spec in parts}

    def build(self, spec: Spec, place: Place) -> Any:
        kind, value, parts = spec
        if kind in TENSORS:
            with torch.device("cpu") if cuda.is_started else contextlib.nullcontext():  # whatever the user's default
                numbers = self._numbers(kind, value, place)
            return self._input(numbers, place, kind != FROZEN)
        if kind in ("const", "size"):
            return copy.deepcopy(value)
        if kind in (*SEQUENCES, "dict", "config"):
            items = {key: self.build(part, (*place, key)) for key, part in parts}
            containers: dict[str, Any] = {"list": list, "tuple": tuple, "dict": dict, "config": Config}
            return containers[kind](items.values() if kind in SEQUENCES else items)
        if kind == "ref":
            return resolve(self._world, value)
        if kind == "pickled":
            return _ArgumentUnpickler(
                value[0], self._world, lambda n, numbers, grad: self._input(numbers, (*place, n), grad)
            ).load()
        if kind == "parameters":
            return self._parameters(place)
        if kind == "optimizer":
            return torch.optim.SGD([each for layer in self._layers for each in layer.parameters()], lr=0.05)
        if kind == "factory":
            return AnyLayer
        with_arguments = self.arguments(parts, place)
        with quick_weights():
            made = AnyLayer() if kind == "layer" else invoke(resolve(self._world, value), with_arguments)
        self.adopt(made)
        return made

    def adopt(self, made: object) -> None:
        if isinstance(made, nn.Module):
            self._layers.append(made)

    def prepare_layers(self) -> None:
        """Puts the layers built so far in the setting's mode, with weights that hide no branch."""
        layers, seen = self._layers, set()
        for number, layer in enumerate(layers):
            if PREPARED in vars(layer):
                continue
            for position, parameter in enumerate(layer.parameters()):
                if id(parameter) not in seen and parameter.is_floating_point() and not nn.parameter.is_lazy(parameter):
                    seen.add(id(parameter))
                    self._shake(parameter.data, 7919 * (self._setting.seed + 31 * number) + 613 * position)
            layer.train(self._setting.training)
            if self._setting.device != "cpu":
                layer.to(self._setting.device)
            if self._setting.precision and not self._setting.cast:
                layer.to(getattr(torch, self._setting.precision))
            for inner, name in switches(layer) if self._setting.switch else ():
                vars(inner)[name] ^= name == self._setting.switch
        fresh = [inner for layer in layers if PREPARED not in vars(layer) for inner in layer.modules()]
        for inner in fresh:
            vars(inner)[PREPARED] = True
        # oneDNN is slow to set up for small inputs, but torch's own kernel loops over the groups and the batch.
        self._loops |= any(isinstance(each, nn.Conv2d) and each.groups >= MANY for each in fresh)
        torch._C._set_mkldnn_enabled(self._loops)

    def _shake(self, weights: torch.Tensor, start: int) -> None:
        """Adds noise to weights.

        A scale that starts at zero would hide its whole branch, and some weights start as `torch.empty`.
        """
        if not weights.numel() or not weights.is_contiguous():
            return
        count = weights.numel()
        spread = 0.3 * (count / len(weights)) ** -0.5 if weights.dim() > 1 else 0.2
        if count <= LARGE:
            noise = pool(normal=True)[start % POOL :][:count].view(weights.shape)
            weights.nan_to_num_(0.0 if self._setting.shake_weights else spread, math.inf, -math.inf)
            weights.add_(noise.to(weights), alpha=spread if self._setting.shake_weights else 0.0)
        elif not weights.view(-1)[:8].std() > 0:
            pooled_noise(weights, start, spread, float(weights.view(-1)[0].nan_to_num()))
        if self._jitter:
            weights.mul_(1 + JITTER * drawn(weights, start))

    def _numbers(self, kind: str, shape: tuple[int, ...], place: Place) -> torch.Tensor:
        count = torch.Size(shape).numel()
        if count > MOST_ELEMENTS:
            raise TooLarge("its inputs are too large")
        tracer.current.spend(30 + 10 * ELEMENT_WORK * count)
        source, data = generator(self._setting.seed, place), self._setting.data
        if kind == ORDER:
            return torch.rand(shape, generator=source).argsort(-1)
        if kind in RANGES:
            return torch.randint(*RANGES[kind], shape, generator=source)
        if kind == MASK:
            mask = torch.rand(shape, generator=source) < 0.35
            if count > 1:  # a row that is masked throughout often gives NaN
                mask[..., 0] = False
                mask.view(-1)[-1] = True
            return mask & (data != "small")
        if kind == UNIT:
            return 0.05 + 0.9 * torch.rand(shape, generator=source)
        numbers = torch.randn(shape, generator=source) * SCALES.get(data, 1.0)
        return numbers.abs() + 0.1 if kind == POSITIVE else numbers

    def _input(self, numbers: torch.Tensor, place: Place, needs_gradient: bool) -> torch.Tensor:
        self._loops |= numbers.dim() > 2 and len(numbers) >= MANY
        if self._setting.data == "transposed" and numbers.dim() > 1:
            numbers = numbers.mT.contiguous().mT
        if self._jitter and numbers.is_floating_point():
            numbers = numbers * (1 + JITTER * drawn(numbers, place)).to(numbers.dtype)
        numbers = numbers.to(self._setting.device)
        if not numbers.is_floating_point():
            return numbers
        if self._setting.precision and self._setting.cast in ("", ALL_INPUTS, *place[1:2]):
            numbers = numbers.to(getattr(torch, self._setting.precision))
        if not needs_gradient:
            return numbers
        self.sources[place] = numbers.requires_grad_()
        return numbers.clone()  # not a leaf, so it may be written to

    def _parameters(self, place: Place) -> list[nn.Parameter]:
        """Returns weights that have gradients, for an optimizer."""
        draw = functools.partial(torch.randn, generator=generator(self._setting.seed, place), device="cpu")
        parameters = [nn.Parameter(draw(shape).to(self.device)) for shape in ((4, 3), (4,))]
        for parameter in parameters:
            parameter.grad = draw(parameter.shape).to(self.device)
        return parameters


_OMITTED = object()


def invoke(function: Callable[..., Any], arguments: dict[str, Any]) -> Any:
    positional, keywords, gap = [], {}, False
    for key, value in arguments.items():
        if value is _OMITTED:
            gap = gap or key[0] not in "=*"
        elif key == "*":
            positional += list(value)
        elif gap or key.startswith("="):
            keywords[key.lstrip("=")] = value
        else:
            positional.append(value)
    return function(*positional, **keywords)


class _ArgumentUnpickler(pickle.Unpickler):
    """Reads what `recorder.Freezer` pickled."""

    def __init__(self, data: bytes, world: World, tensor: Callable[..., torch.Tensor]) -> None:
        super().__init__(io.BytesIO(data))
        self._world, self._tensor = world, tensor
        self._tensors: dict[int, torch.Tensor] = {}

    def persistent_load(self, record: tuple[Any, ...]) -> Any:
        if record[0] == "definition":
            return resolve(self._world, record[1:])
        _, number, data, needs_gradient = record
        if number not in self._tensors:
            self._tensors[number] = self._tensor(number, torch.load(io.BytesIO(data)), needs_gradient)
        return self._tensors[number]
