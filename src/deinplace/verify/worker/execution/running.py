"""Runs one scenario in one version, and collects all that a caller could observe."""

from __future__ import annotations

import builtins
import contextlib
import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import nn

from ..process import chance, cuda, tracer
from ..process.failures import FrameOutline, detach_frames
from ..process.guards import MEMORY_BYTES, is_out_of_memory, time_limit
from ..process.probe import Probe
from ..reading.steps import IMPORT
from ..reading.syntax import last_assigned, loop_variables, trains
from . import reference
from .building import Builder, drawn, invoke
from .labels import ARGUMENT, RESULT, STATE, VARIABLE, Label, Observed
from .modules import describe, notebook_builtins, run_step
from .observing import Values, leaves, observed, variables
from .passes import PassLog
from .recipes import TARGET, Scenario, Setting, Spec
from .watch.watcher import Watcher
from .world import World

RUN_WORK = 500.0
MOST_YIELDS = 64
CPU_LIMIT_S = 10.0
"""On top of four times the work that a run may do."""


@dataclass(frozen=True)
class Limits:
    work: float
    weights: float
    memory: int = MEMORY_BYTES
    """What a guess of large sizes may allocate, in bytes."""


@dataclass
class Run:
    """What happened when one scenario ran in one version."""

    trace: tracer.Trace
    watcher: Watcher | None = None
    values: Values = field(default_factory=dict)
    error: BaseException | None = None
    frames: list[FrameOutline] = field(default_factory=list)
    """The frames of the error's traceback."""
    built: Any = None
    """The target, if it came to exist."""
    construction: frozenset[Probe] = frozenset()
    """The probes that building it hit."""
    construction_work: float = 0.0
    saved_work: float = 0.0
    """What was saved by using an earlier run's target."""
    result: Any = None
    written: set[Label] = field(default_factory=set)
    """The arguments that it wrote to, if only with the values that they had."""
    roots: tuple[str, ...] = ()
    """The variables of a script to backpropagate from, if it runs no backward pass of its own."""
    backward_error: BaseException | None = None
    """An error of the backward pass that has nothing to do with writes, such as a missing derivative."""

    @property
    def work(self) -> float:
        return self.trace.work + self.saved_work

    @property
    def raises_in_place(self) -> bool:
        return reference.is_in_place_error(self.error)


def execute(
    world: World,
    scenario: Scenario,
    limits: Limits,
    *,
    backward: bool = True,
    tolerant: bool = False,
    jitter: bool = False,
    strict_lines: frozenset[int] = frozenset(),
    reuse: Run | None = None,
    watcher: Watcher | None = None,
    log: PassLog | None = None,
) -> Run:
    """Runs a scenario, and returns what happened, errors included. Raises `cuda.Spoilt`.

    In top-level code, only a statement that holds one of the `strict_lines` has to succeed. `reuse` is a run with the
    same target, which need not be built again.
    """
    world.activate()
    run = Run(tracer.Trace(limits.work, limits.weights, work=RUN_WORK, listener=watcher), watcher)
    outer, needs_redirection = tracer.begin(run.trace), False
    try:
        with contextlib.ExitStack() as stack:
            stack.enter_context(time_limit(CPU_LIMIT_S + 4e-6 * limits.work))
            stack.enter_context(torch.enable_grad())
            world.reset()
            chance.seed_all(scenario.setting.seed)
            stack.enter_context(cuda.on_cpu())
            if tolerant:
                stack.enter_context(reference.tolerating_writes())
            if log:
                stack.enter_context(log.watching())
            builder = Builder(world, scenario.setting, jitter)
            if scenario.recipe.kind == "script":
                seen = _script(world, scenario.recipe, builder, run, strict_lines)
            else:
                seen = _calls(scenario, builder, run, reuse, is_compared=backward and not watcher)
            if run.trace.stop:
                raise run.trace.stop
            if watcher:
                watcher.finish(seen)
                return run
            if backward and scenario.recipe.kind == "call":
                for module in world.loaded():
                    seen.update(variables(vars(module), STATE, only_numbers=True))
            _observe(seen, builder, run, backward)
    except BaseException as error:
        if cuda.spoils(error):
            raise cuda.Spoilt(describe(error)) from None
        needs_redirection = not watcher and cuda.newly_asks_for_cuda(error)
        run.error, run.frames = error, detach_frames(error)
    finally:
        tracer.begin(outer)
    if needs_redirection:
        return execute(
            world, scenario, limits, backward=backward, tolerant=tolerant, jitter=jitter, strict_lines=strict_lines
        )
    return run


def _calls(scenario: Scenario, builder: Builder, run: Run, reuse: Run | None, *, is_compared: bool) -> Values:
    """Builds the target and calls it. Returns its results, the arguments that it changed, and its state."""
    (_, target), *parts = scenario.recipe.parts
    method = scenario.recipe.value
    if reuse:
        builder.adopt(reuse.built)
        run.trace.hits |= reuse.construction
        run.saved_work = reuse.construction_work
    with _watching(run, ()) if run.watcher and run.watcher.sees_construction else contextlib.nullcontext():
        run.built = built = reuse.built if reuse else builder.build(target, (TARGET,))
    run.construction, run.construction_work = frozenset(run.trace.hits), run.work
    builder.prepare_layers()
    if scenario.setting.prelude:
        getattr(built, scenario.setting.prelude)()
    seen: Values = {} if target.kind == "ref" else {Label(STATE, TARGET): built}
    weights = dict(built.named_parameters()) if is_compared and isinstance(built, nn.Module) else {}
    for number in range(scenario.setting.calls if method is not None else 0):
        result_label = Label(RESULT, second_call=number > 0)
        arguments = builder.arguments(parts, (number,))
        builder.prepare_layers()
        given = {Label(ARGUMENT, key.lstrip("="), number > 0): value for key, value in arguments.items()}
        parts_given = dict(leaves(given, layers=False))
        before = {label: _copy(value) for label, value in parts_given.items()}
        versions = {label: each._version for label, each in parts_given.items() if isinstance(each, torch.Tensor)}
        tracked = {label: parts_given[label].requires_grad for label in versions}
        called = (
            built if not method or (method == "forward" and isinstance(built, nn.Module)) else getattr(built, method)
        )
        with _watching(run, parts_given.values()), _autocast(scenario.setting):
            result = returned = invoke(called, arguments)
            if isinstance(result, Iterator):
                result = [(item, _copy(item)) for item in itertools.islice(result, MOST_YIELDS)]
                seen |= {Label(RESULT, is_cut=True): None} if len(result) == MOST_YIELDS else {}
        if run.watcher:  # what a helper's arguments are needed for shows in its callers
            run.watcher.hold({result_label: returned, **({} if scenario.helper else parts_given)})
        run.result = seen[result_label] = result
        after = dict(leaves(given, layers=False))
        changed = {
            label: after.get(label) for label in {**before, **after} if not _same(before.get(label), after.get(label))
        }
        run.written |= {*changed, *(label for label, old in versions.items() if parts_given[label]._version != old)}
        seen |= changed
        seen |= {label: parts_given[label] for label, old in tracked.items() if parts_given[label].requires_grad != old}
        seen |= {
            label._replace(subject=STATE, name=f"of {label.name}"): each
            for label, each in given.items()
            if isinstance(each, nn.Module)
        }
    if weights:  # an optimizer goes on with the old ones
        replaced = [name for name, weight in built.named_parameters() if weights.get(name, weight) is not weight]
        seen[Label(Observed.REPLACED)] = str(replaced)
    return seen


def _watching(run: Run, given: Iterable[object]) -> contextlib.AbstractContextManager[None]:
    return run.watcher.watching(given) if run.watcher else contextlib.nullcontext()


def _autocast(setting: Setting) -> contextlib.AbstractContextManager[object]:
    return torch.autocast(setting.device, torch.bfloat16) if setting.autocast else contextlib.nullcontext()


def _copy(value: Any) -> Any:
    return value.detach().clone() if isinstance(value, torch.Tensor) else value


def _same(before: Any, after: Any) -> bool:
    if isinstance(before, torch.Tensor) and isinstance(after, torch.Tensor):
        return before.shape == after.shape and bool(((before == after) | (before != before)).all())
    return type(before) is type(after) and repr(before) == repr(after)


def _script(world: World, recipe: Spec, builder: Builder, run: Run, strict_lines: frozenset[int]) -> Values:
    """Runs a file's top-level code, and returns its variables.

    A statement that cannot run here, such as a download, is passed over, and the recipe supplies what it binds.
    """
    source, trace = world.sources[recipe.value], run.trace
    given = builder.arguments(recipe.parts, ())
    builder.prepare_layers()
    printed: list[Any] = []
    namespace = {"__name__": "__main__", "__file__": source.path, "__builtins__": builtins}
    namespace |= world.supplies.definitions | notebook_builtins(source.path) | given
    namespace["__package__"] = world.module(source.path).__package__
    namespace["print"] = lambda *values, **options: printed.extend(_copy(v) for v in values if not isinstance(v, str))
    passed_over = 0
    with _watching(run, given.values()):
        for step in world.steps(source):
            if step.kind == IMPORT:
                world.definitions.step(namespace, step)
                continue
            hits = set(trace.hits)
            try:
                run_step(step, namespace)
            except BaseException as error:
                is_strict = any(step.first_line <= line <= step.last_line for line in strict_lines)
                if (
                    is_strict
                    or reference.is_in_place_error(error)
                    or isinstance(error, tracer.TimedOut)
                    or cuda.lacks_cuda(error)
                    or cuda.spoils(error)
                ):
                    raise
                passed_over += 1
                trace.hits, trace.stop = hits, None
                trace.most_work += trace.work if isinstance(error, tracer.TooLarge) and passed_over < 4 else 0
                world.definitions.stub(namespace, step, error)
                namespace |= {name: given[name] for name in step.binds if name in given}
    temporary = {Label(VARIABLE, name) for name in loop_variables(source.tree.body)}
    kept = variables(namespace, VARIABLE, only_numbers=False)
    seen = {label: value for label, value in kept if label not in temporary}
    if not trains(source.tree):
        run.roots = tuple(last_assigned(source.tree.body))
    return seen | {Label(Observed.PRINTED): printed, Label(Observed.FAILURES): passed_over}


def _observe(seen: Values, builder: Builder, run: Run, backward: bool) -> None:
    """Stores the values that were seen in the run, and with `backward` the gradients of a loss over them."""
    has_result = isinstance(run.result, (torch.Tensor, tuple, list, dict))
    found = dict(leaves(seen, layers=backward or not has_result))
    run.trace.spend(8 * len(found))
    tensors = {label: value for label, value in found.items() if isinstance(value, torch.Tensor)}
    run.values = found | {label: observed(tensor) for label, tensor in tensors.items()}
    if not backward:
        return
    run.values[Label(Observed.GENERATOR)] = chance.next_draws(builder.device)
    run.values[Label(Observed.RETAINING)] = str([str(label) for label, each in tensors.items() if each.retains_grad])
    run.values[Label(Observed.LOOPS)] = str(run.trace.loop_lengths)
    try:
        # A random weighting: a plain sum would hide the gradient of a softmax.
        terms = list(_weighted(tensors, run.roots))
        if terms:
            torch.stack(terms).sum().backward()  # type: ignore[no-untyped-call]
    except RuntimeError as error:
        if reference.is_in_place_error(error) or is_out_of_memory(error) or cuda.spoils(error):
            raise
        run.backward_error = error.with_traceback(None)
    inputs = {_input_label(place): source for place, source in builder.sources.items()}
    for label, leaf in {**tensors, **inputs}.items():
        if ((leaf.is_leaf and leaf.requires_grad) or leaf.retains_grad) and not run.backward_error:
            gradient = torch.zeros_like(leaf) if leaf.grad is None else leaf.grad
            run.values[label._replace(is_gradient=True)] = observed(gradient, is_gradient=True)


def _weighted(tensors: dict[Label, torch.Tensor], roots: tuple[str, ...]) -> Iterator[torch.Tensor]:
    """Yields the terms of the loss: a randomly weighted sum of each computed tensor that a caller is left with."""
    holders = {(STATE, TARGET), *((VARIABLE, name) for name in roots)}
    for label, tensor in tensors.items():
        is_kept = label.subject in (RESULT, ARGUMENT) or (label.subject, label.name) in holders
        if not is_kept or label.is_opaque or not tensor.requires_grad or isinstance(tensor, nn.Parameter):
            continue
        if tensor.grad_fn or label.subject is RESULT:
            dense = tensor.to_dense() if tensor.is_sparse else tensor
            real = torch.view_as_real(dense.resolve_conj()) if dense.is_complex() else dense
            weights = drawn(real, str(label)).to(real)
            yield (real * weights).sum().to("cpu", torch.float32)


def _input_label(place: tuple[Any, ...]) -> Label:
    """Names an input by its place in a recipe, which starts with the call's number if it is an argument."""
    keys = [str(key).lstrip("=") for key in (place[1:] if isinstance(place[0], int) else place)]
    return Label(Observed.INPUT, ".".join(keys), second_call=place[0] == 1)
