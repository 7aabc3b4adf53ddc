"""A tracer for a live process, which lets no faulty backward pass train anything."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from torch import Tensor

from deinplace.diagnose.study import graphs
from deinplace.diagnose.study.measuring import untraced
from deinplace.diagnose.tracer import Tracer


class Stopped(BaseException):
    """Ends the traced code at the backward call where PyTorch would have raised."""


class StoppingTracer(Tracer):
    """Finishes the first backward pass that has an error, takes its gradients back, and raises `Stopped`."""

    def _outermost_pass(self, engine: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
        with untraced():
            roots = [each.grad_fn if isinstance(each, Tensor) else each.node for each in args[0]]
            leaves = graphs.leaves(graphs.nodes(roots))
            before = [None if leaf.grad is None else leaf.grad.clone() for leaf in leaves]
        result = engine(*args, **kwargs)
        if all(fault.level != "error" for fault in self.diagnosis.faults):
            return result
        for leaf, gradient in zip(leaves, before, strict=True):
            leaf.grad = gradient
        self.diagnosis.backward_passes += 1
        raise Stopped
