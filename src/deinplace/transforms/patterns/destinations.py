"""The dtype and device that an allocation gives its buffer, spelled without naming the buffer."""

from __future__ import annotations

import ast
from typing import NamedTuple

from deinplace.syntax.spelling import is_self, last_name
from deinplace.transforms.editing.sites import Subject
from deinplace.transforms.patterns.allocations import Allocation
from deinplace.transforms.patterns.sizes import ScopeBindings


class Destination(NamedTuple):
    """A part is None where only the buffer itself can tell it."""

    dtype: str | None = None
    device: str | None = None
    is_chosen: bool = False
    """The device is named outright, so the stored values need not be on it."""

    def conversion(self, *, casts: bool, moves: bool) -> str | None:
        """Returns the call that takes a tensor there, or None if it cannot be spelled."""
        parts = [self.device] * (moves or self.is_chosen) + [self.dtype] * casts
        if None in parts:
            return None
        model = (self.dtype or "").removesuffix(".dtype")
        if parts == [f"{model}.device", f"{model}.dtype"] and model != "self":
            return f".to({model})"
        return f".to({', '.join(filter(None, parts))})" if parts else ""


def destination(subject: Subject, made: Allocation) -> Destination:
    found = _of_factory(subject, made)
    for keyword in made.call.keywords:
        found = _given(subject, found, keyword.arg, keyword.value)
    for call in subject.ancestors(made.whole):
        if call is made.statement:
            break
        if isinstance(call, ast.Call):
            found = _after(subject, found, call)
    return found


def _of_factory(subject: Subject, made: Allocation) -> Destination:
    function = made.call.func
    if last_name(function).endswith("_like"):
        return _like(subject, made.call.args[0])
    if isinstance(function, ast.Attribute) and function.attr.startswith("new"):
        return _like(subject, function.value)
    if last_name(function) not in ("zeros", "ones", "empty"):  # `full` takes its dtype from its value
        return Destination()
    return Destination(f"{subject.names.torch[0]}.empty(0).dtype")  # TorchScript has no `get_default_dtype`


def _like(subject: Subject, model: ast.expr) -> Destination:
    if not isinstance(model, ast.Name | ast.Attribute | ast.Subscript) or not subject.is_pure(model):
        return Destination()
    return Destination(f"{subject.text(model)}.dtype", f"{subject.text(model)}.device")


def _after(subject: Subject, found: Destination, call: ast.Call) -> Destination:
    match last_name(call), call.args, call.keywords:
        case "zero_" | "Variable", _, _:
            return found
        case "float", _, _:
            return found._replace(dtype=f"{subject.names.torch[0]}.float32")
        case "type_as", [model], _:
            return _like(subject, model)
        case "to", [device], [] if _is_device(subject, device):
            return _given(subject, found, "device", device)
        case "to", [dtype], [] if _is_dtype(subject, dtype):
            return _given(subject, found, "dtype", dtype)
        case "to", [model], [] if subject.value(model).tensor_like:
            return _like(subject, model)
        case "to", [], keywords:
            for keyword in keywords:
                found = _given(subject, found, keyword.arg, keyword.value)
            return found
    return Destination()


def _given(subject: Subject, found: Destination, keyword: str | None, node: ast.expr) -> Destination:
    if keyword == "dtype":
        return found._replace(dtype=subject.text(node) if _is_dtype(subject, node) else None)
    if keyword == "device":
        return found._replace(device=subject.text(node), is_chosen=not _follows_a_tensor(subject, node))
    return found if keyword else Destination()


def _resolved(subject: Subject, node: ast.expr) -> ast.expr:
    return (isinstance(node, ast.Name) and ScopeBindings.around(subject, node).only_value(node.id)) or node


def _is_dtype(subject: Subject, node: ast.expr) -> bool:
    """Whether it is surely a dtype. A factory takes None for the default one, and `to` for no change."""
    match source := _resolved(subject, node):
        case ast.Attribute(owner, "dtype"):
            return not is_self(owner) and subject.value(owner).tensor_like
    return isinstance(source, ast.Attribute) and (subject.names.dotted(source) or "").startswith("torch.")


def _is_device(subject: Subject, node: ast.expr) -> bool:
    source = _resolved(subject, node)
    return last_name(source) == "device" or isinstance(getattr(source, "value", None), str)


def _follows_a_tensor(subject: Subject, node: ast.expr) -> bool:
    """Whether it is `x.device`, or a variable for that which has other uses, so that it can be left out."""
    source = _resolved(subject, node)
    is_used = not isinstance(node, ast.Name) or len(ScopeBindings.around(subject, node).loads[node.id]) > 1
    return isinstance(source, ast.Attribute) and source.attr == "device" and is_used
