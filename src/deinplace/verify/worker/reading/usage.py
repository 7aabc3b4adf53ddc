"""What a function's code says about one of its parameters."""

from __future__ import annotations

import ast
import functools
import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import nn

from .sources import SourceFile, Sources
from .syntax import FUNCTIONS, Function, called_name, first_line, last_line, mentions, statements

DEEPEST = 3
TENSOR_ATTRIBUTES = frozenset(dir(torch.Tensor)) - {"type", "dim", "size", "mode", "stride", "norm", "bias"}
INDEX_ARGUMENT = {
    "cross_entropy": 1, "nll_loss": 1, "one_hot": 0, "embedding": 0, "bincount": 0,
    **{name + end: 1 for end in ("", "_") for name in
       ("gather", "scatter", "scatter_add", "index_add", "index_copy", "index_select", "index_fill")},
}  # fmt: skip
STANDARD_LAYERS = (
    nn.Linear, nn.modules.conv._ConvNd, nn.modules.batchnorm._NormBase, nn.Embedding, nn.EmbeddingBag, nn.RNNBase,
    nn.RNNCellBase, nn.LayerNorm, nn.GroupNorm, nn.MultiheadAttention,
)  # fmt: skip
MASK_FIRST = ("masked_fill", "masked_fill_", "masked_select", "masked_scatter", "masked_scatter_", "where")
ITERATING = ("zip", "enumerate", "len", "reversed", "ModuleList")
TAKES_SIZES = re.compile(
    r"range|arange|eye|(new_)?(zeros|ones|empty|rand|randn)|view|reshape|repeat|expand|topk|Linear"
)


@dataclass
class Usage:
    roles: set[str] = field(default_factory=set)
    """Such as `tensor`, `index`, `mask`, `count`, `flag`, `called`, `factory`, `iterated` and `mapping`."""
    is_tested: bool = False
    """Whether its truth decides something, as a flag's does, but also a list's or a count's."""
    attributes: dict[str, bool] = field(default_factory=dict)
    """Whether each is called."""
    keys: dict[str, None] = field(default_factory=dict)
    options: dict[Any, None] = field(default_factory=dict)
    """Constants that it is compared with, or that index the same table."""
    rank: int | None = None
    least_rank: int = 0
    least_lengths: dict[int, int] = field(default_factory=dict)
    unpacked: int = 0
    items_unpacked: int = 0
    layer: nn.Module | None = None
    """The first layer with weights that it is given to."""
    item_layer: nn.Module | None = None


def definition(sources: Sources, function: Any) -> Function | None:
    code = getattr(inspect.unwrap(function), "__code__", None) if callable(function) else None
    if code is None or "/torch/" in code.co_filename.replace("\\", "/") or not sources.exists(code.co_filename):
        return None
    return _functions(sources[code.co_filename]).get(code.co_firstlineno)


@functools.cache
def _functions(source: SourceFile) -> dict[int, Function]:
    found = (node for node in statements(source.tree.body) if isinstance(node, FUNCTIONS))
    return {first_line(node): node for node in found}


@functools.cache
def _uses(function: ast.AST) -> tuple[dict[ast.AST, ast.AST], dict[str, list[ast.expr]]]:
    """Returns each node's parent, and where each name and each attribute of `self` is read."""
    parents: dict[ast.AST, ast.AST] = {}
    reads: dict[str, list[ast.expr]] = {}
    for node in ast.walk(function):
        parents.update((child, node) for child in ast.iter_child_nodes(node))
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load):
            reads.setdefault(node.id, []).append(node)
        elif isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "self":
            reads.setdefault(f".{node.attr}", []).append(node)
    return parents, {name: sorted(nodes, key=lambda node: node.lineno) for name, nodes in reads.items()}


def first_layer(layer: nn.Module) -> nn.Module | None:
    return next((inner for inner in layer.modules() if isinstance(inner, STANDARD_LAYERS)), None)


def usage_of(sources: Sources, function: Any, name: str, owner: Any) -> Usage:
    """Returns how a function uses a parameter. `owner` is the instance that a method belongs to, or its class."""
    reader = _UsageReader(sources)
    reader.read(function, name, owner, DEEPEST, same_shape=True)
    return reader.usage


def usage_in_script(sources: Sources, path: str, name: str) -> Usage:
    reader = _UsageReader(sources)
    parents, reads = _uses(sources[path].tree)
    for use in reads.get(name, ()):
        _Use(reader, lambda: None, parents, None, 0, same_shape=True).read(use)
    return reader.usage


class _UsageReader:
    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._seen: set[tuple[Function, str]] = set()
        self.usage = Usage()

    def read(self, function: Any, name: str, owner: Any, depth: int, same_shape: bool) -> None:
        node = definition(self._sources, function)
        if node is None or (node, name) in self._seen:
            return
        self._seen.add((node, name))
        parents, reads = _uses(node)
        rebound = (
            [s for s in node.body if isinstance(s, ast.Assign) and name in mentions(s.targets)] if name in reads else []
        )
        for use in reads.get(name, ()):
            original = same_shape and not (rebound and use.lineno > last_line(rebound[0]))
            _Use(self, function, parents, owner, depth, original).read(use)


class _Use:
    """One place where the parameter is read. It may have been rebound by then, and have another shape."""

    def __init__(
        self,
        reader: _UsageReader,
        function: Any,
        parents: dict[ast.AST, ast.AST],
        owner: Any,
        depth: int,
        same_shape: bool,
    ) -> None:
        self._reader, self._function, self._parents, self._owner = reader, function, parents, owner
        self._depth, self._same_shape = depth, same_shape
        self._usage = reader.usage
        self._shape = reader.usage if same_shape else Usage()

    def read(self, node: ast.AST) -> None:
        parent, usage = self._parents[node], self._usage
        usage.is_tested |= getattr(parent, "test", None) is node or isinstance(
            getattr(parent, "op", None), (ast.Not, ast.And, ast.Or)
        )
        if isinstance(parent, ast.Attribute):
            self._attribute(parent)
        elif isinstance(parent, ast.Subscript) and parent.value is node:
            self._subscripted(parent)
        elif isinstance(parent, ast.Call) and parent.func is node:
            holder = self._parents[parent]
            stored = isinstance(holder, ast.Assign) and isinstance(holder.targets[0], ast.Attribute)
            usage.roles.add("factory" if stored and self._function.__name__ == "__init__" else "called")
        elif isinstance(parent, (ast.Call, ast.keyword)):
            self._argument(node, parent)
        elif isinstance(parent, ast.Compare):
            constants = (each.value for each in ast.walk(parent) if isinstance(each, ast.Constant))
            is_bound = isinstance(parent.ops[0], (ast.Gt, ast.GtE, ast.Lt, ast.LtE))
            for value in constants:
                sides = (value - 1, value, value + 1) if is_bound and type(value) is int else (value,)
                usage.options.update((each, None) for each in sides if isinstance(each, (str, int)) and each != -1)
        elif isinstance(parent, (ast.For, ast.comprehension)):
            usage.roles.add("iterated")
            self._items(parent.target)
        elif isinstance(parent, ast.UnaryOp) and isinstance(parent.op, ast.Invert):
            usage.roles.add("mask")
        elif isinstance(parent, (ast.If, ast.IfExp)) and parent.test is node:
            usage.roles.add("flag")
        elif isinstance(parent, ast.Assign) and parent.value is node:
            self._stored(parent.targets[0])
        elif isinstance(parent, ast.Tuple) and isinstance(holder := self._parents[parent], ast.Assign):
            targets = getattr(holder.targets[0], "elts", ())
            if holder.value is parent and len(targets) == len(parent.elts):
                self._stored(targets[parent.elts.index(node)])  # type: ignore[arg-type]
        elif isinstance(table := self._parents[parent] if isinstance(parent, ast.Tuple) else parent, ast.Subscript):
            self._as_index(table)
        elif isinstance(parent, ast.Slice):
            usage.roles.add("count")

    def _attribute(self, node: ast.Attribute) -> None:
        user = self._parents[node]
        if node.attr in ("shape", "size"):
            self._usage.roles.add("tensor")
            arguments = user.args if isinstance(user, ast.Call) and user.func is node else None
            holder = self._parents[user] if arguments == [] else user
            axis = _integer(arguments[0] if arguments else getattr(holder, "slice", None))
            targets = getattr(holder.targets[0], "elts", ()) if isinstance(holder, ast.Assign) else ()
            if axis is not None:
                self._needs_rank(axis + 1 if axis >= 0 else -axis)
            elif targets and not any(isinstance(target, ast.Starred) for target in targets):
                self._shape.rank = self._shape.rank or len(targets)
        elif node.attr in ("items", "keys", "get") or (node.attr == "values" and isinstance(user, ast.Call)):
            self._usage.roles.add("mapping")
        elif node.attr in ("append", "extend"):
            self._usage.roles.add("list")
        elif node.attr in ("startswith", "endswith"):
            self._usage.options.update((each.value, None) for each in ast.walk(user) if isinstance(each, ast.Constant))
        elif node.attr in TENSOR_ATTRIBUTES and node.attr not in ("device", "dtype"):
            self._usage.roles.add("tensor")
            axes = [_integer(each) for each in getattr(user, "args", ())]
            if node.attr in ("permute", "transpose", "unbind") and axes and None not in axes:
                self._needs_rank(max(axis + 1 for axis in axes if axis is not None))
        elif self._same_shape:
            self._usage.attributes[node.attr] = isinstance(user, ast.Call) and user.func is node

    def _subscripted(self, node: ast.Subscript) -> None:
        if isinstance(node.slice, ast.Constant) and isinstance(node.slice.value, str):
            self._usage.keys[node.slice.value] = None
            return
        user = self._parents[node]
        in_loop = isinstance(user, (ast.For, ast.comprehension)) or (
            isinstance(user, ast.Call) and called_name(user) in ITERATING
        )
        if isinstance(node.slice, ast.Slice) and in_loop:  # a part of a list has the same items
            self.read(node)
        parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
        parts = [part for part in parts if not (isinstance(part, ast.Constant) and part.value is None)]
        dots = next((n for n, part in enumerate(parts) if getattr(part, "value", None) is ...), len(parts))
        self._needs_rank(len(parts) - (dots < len(parts)))
        for position, part in enumerate(parts):
            reach = _integer(part.upper) if isinstance(part, ast.Slice) else (_integer(part) or 0) + 1
            axis = position if position < dots else position - len(parts)
            self._shape.least_lengths[axis] = max(reach or 0, self._shape.least_lengths.get(axis, 0))

    def _argument(self, node: ast.AST, parent: ast.Call | ast.keyword) -> None:
        call = parent if isinstance(parent, ast.Call) else self._parents[parent]
        if not isinstance(call, ast.Call):
            return
        name, position = called_name(call), call.args.index(node) if call is parent else None  # type: ignore[arg-type]
        if TAKES_SIZES.fullmatch(name):
            self._usage.roles.add("count")
        elif name in MASK_FIRST and position == 0:
            self._usage.roles.add("mask")
        elif name in INDEX_ARGUMENT and position == INDEX_ARGUMENT[name] + (
            name[0] in "gsi" and "torch" in mentions(ast.walk(call.func))
        ):
            self._usage.roles.add("index")
        elif name in ITERATING:
            self._usage.roles.add("iterated")
            loop = self._parents[call]
            if name == "enumerate" and isinstance(loop, ast.For) and isinstance(loop.target, ast.Tuple):
                self._items(loop.target.elts[-1])
            elif name == "zip" and isinstance(loop, ast.For) and position is not None:
                self._items([*getattr(loop.target, "elts", ()), *[loop.target] * 9][position])
        elif name in ("cat", "stack") and position == 0:
            self._usage.roles.add("list")
        else:
            self._passed(call.func, parent.arg if isinstance(parent, ast.keyword) else position)

    def _passed(self, callee: ast.expr, key: str | int | None) -> None:
        owner = self._owner
        if isinstance(callee, ast.Attribute) and getattr(callee.value, "id", "") == "self":
            target = inspect.getattr_static(owner, callee.attr, None) or getattr(owner, "_modules", {}).get(callee.attr)
        elif isinstance(callee, ast.Attribute) and callee.attr == "__init__" and isinstance(owner, type):
            target = next((vars(base)["__init__"] for base in owner.__mro__[1:] if "__init__" in vars(base)), None)
        else:
            target = inspect.unwrap(self._function).__globals__.get(getattr(callee, "id", ""))
        if isinstance(target, nn.Module):
            layer = first_layer(target)
            self._follow(type(target).forward, key, target)
            if key == 0:
                self._shape.layer = self._shape.layer or layer
            elif key == 1 and isinstance(target, nn.RNNCellBase):
                self._shape.rank, self._shape.least_lengths[-1] = 2, target.hidden_size
        elif isinstance(target, type):
            self._follow(target.__init__, key, target)  # type: ignore[misc]
        elif inspect.isfunction(target):
            self._follow(target, key, owner)

    def _follow(self, function: Any, key: str | int | None, owner: Any) -> None:
        node = definition(self._reader._sources, function)
        if node and self._depth:
            names = [each.arg for each in (*node.args.posonlyargs, *node.args.args) if each.arg != "self"]
            name = key if isinstance(key, str) else names[key] if key is not None and key < len(names) else ""
            self._reader.read(function, name, owner, self._depth - 1, self._same_shape)

    def _items(self, target: ast.expr) -> None:
        self._shape.items_unpacked = len(getattr(target, "elts", ()))
        items = _UsageReader(self._reader._sources)
        for name in mentions(ast.walk(target)) if self._depth else ():
            items.read(self._function, name, self._owner, self._depth - 1, same_shape=True)
        if items.usage.roles & {"subscript", "count"} and "tensor" not in items.usage.roles:
            self._usage.roles.add("integers")
        if items.usage.layer and not self._shape.items_unpacked:
            self._shape.item_layer = items.usage.layer

    def _stored(self, target: ast.expr) -> None:
        if isinstance(target, ast.Tuple):
            self._shape.unpacked = len(target.elts)
        elif isinstance(target, ast.Name):
            self._reader.read(self._function, target.id, self._owner, self._depth, self._same_shape)
        elif isinstance(target, ast.Attribute) and self._owner is not None:
            for method in methods(self._owner if isinstance(self._owner, type) else type(self._owner)):
                self._reader.read(method, f".{target.attr}", self._owner, self._depth, self._same_shape)

    def _as_index(self, table: ast.Subscript) -> None:
        name = getattr(table.value, "id", "")
        choices = inspect.unwrap(self._function).__globals__.get(name)
        if isinstance(choices, dict):
            self._usage.options.update((key, None) for key in choices if isinstance(key, (str, int)))
        else:
            self._usage.roles.add("subscript")

    def _needs_rank(self, rank: int) -> None:
        self._shape.least_rank = max(rank, self._shape.least_rank)


def methods(owner: type) -> Iterator[Any]:
    for base in owner.__mro__:
        if not base.__module__.startswith("torch."):
            yield from filter(inspect.isfunction, vars(base).values())


def _integer(node: ast.AST | None) -> int | None:
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub) and (inner := _integer(node.operand)):
        return -inner
    return node.value if isinstance(node, ast.Constant) and type(node.value) is int else None
