"""The loop that fills a tensor, and how its counter runs."""

from __future__ import annotations

import ast
from collections import Counter
from typing import NamedTuple

from deinplace.analysis.names import statements
from deinplace.transforms.bindings import Bindings, Sum, constant, plus
from deinplace.transforms.sites import FUNCTIONS, LOOPS, Site, Subject

LoopNode = ast.For | ast.AsyncFor | ast.While
WOULD_COPY = "its functional form would copy the whole tensor at each step of the loop"


class Counting(NamedTuple):
    """A loop whose counter takes each value of `range(start, stop)` once."""

    name: str
    start: Sum
    stop: Sum
    descending: bool = False
    step: ast.expr | None = None
    """If it is not one."""


def filling(site: Site, tensor: ast.expr) -> LoopNode | None:
    """The outermost loop around a write in which its tensor is not made anew."""
    text, found = ast.unparse(tensor), None
    for node in site.subject.ancestors(site.node):
        if isinstance(node, FUNCTIONS) or (isinstance(node, LOOPS) and _rebinds(node, text)):
            break
        if isinstance(node, LOOPS):
            found = node
    return found


def _rebinds(loop: LoopNode, text: str) -> bool:
    root = text.partition("[")[0]
    for node in statements([loop]):
        if isinstance(node, ast.Assign | ast.AnnAssign | ast.For):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            parts = (part for target in targets for part in getattr(target, "elts", [target]))
            if any(ast.unparse(part) == root for part in parts) and not _copies_itself(node, root):
                return True
    return False


def _copies_itself(node: ast.AST, name: str) -> bool:
    """`x = x.clone()` and the scatters that this tool writes are no new tensor to fill."""
    match node:
        case ast.Assign(value=ast.Call(ast.Attribute(receiver, method))):
            return ast.unparse(receiver) == name and (method == "clone" or method.endswith(("_scatter", "_put")))
    return False


def counting(subject: Subject, loop: LoopNode) -> Counting | None:
    bindings = Bindings.around(subject, loop)
    match loop:
        case ast.For(ast.Name(name), ast.Call(ast.Name("reversed"), [ast.Call(ast.Name("range"), bounds)])):
            forward = _range(bindings, name, bounds)
            return forward._replace(descending=True) if forward and not (forward.descending or forward.step) else None
        case ast.For(ast.Name(name), ast.Call(ast.Name("range"), bounds)):
            return _range(bindings, name, bounds)
        case ast.For(ast.Tuple([ast.Name(name), _]), ast.Call(ast.Name("enumerate"), [items], [])):
            return Counting(name, Counter(), bindings.size(items, 0))
        case ast.While(ast.Compare(ast.Name(name), [ast.Lt()], [limit]), [*_, last]):
            starts = bindings.values(name)
            counts_by_one = ast.unparse(last) == f"{name} += 1" and len(bindings.stores[name]) == 2
            inside = {part.id for part in ast.walk(limit) if isinstance(part, ast.Name)}
            fixed = not any(loop.lineno <= store.lineno <= last.lineno for n in inside for store in bindings.stores[n])
            if (
                counts_by_one
                and fixed
                and len(starts) == 1
                and subject.parents.get(starts[0]) in subject.block_of(loop)
            ):
                return Counting(name, bindings.sum(starts[0]), bindings.sum(limit))
    return None


def _range(bindings: Bindings, name: str, bounds: list[ast.expr]) -> Counting | None:
    if not bounds or any(isinstance(bound, ast.Starred) for bound in bounds):
        return None
    sums = [bindings.sum(bound) for bound in bounds]
    start, stop = (Counter(), sums[0]) if len(sums) == 1 else sums[:2]
    step = constant(sums[2]) if len(sums) == 3 else 1
    if step == -1:
        one = Counter({"": 1})
        return Counting(name, plus(stop, one), plus(start, one), descending=True)
    return Counting(name, start, stop, step=None if step == 1 else bounds[2])


def counters(subject: Subject, node: ast.AST) -> set[str]:
    """The names that count the loops around a node."""
    found = set()
    for loop in subject.ancestors(node):
        if isinstance(loop, ast.While):
            steps = (part.target for part in statements(loop.body) if isinstance(part, ast.AugAssign))
            found |= {target.id for target in steps if isinstance(target, ast.Name)}
        elif isinstance(loop, ast.For) and any(
            isinstance(part, ast.Name) and part.id in ("range", "enumerate") for part in ast.walk(loop.iter)
        ):
            first = loop.target.elts[0] if isinstance(loop.target, ast.Tuple) else loop.target
            found |= {first.id} if isinstance(first, ast.Name) else set()
    return found
