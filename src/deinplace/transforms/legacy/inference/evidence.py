"""What a function's own text shows about its names, before any of it is interpreted."""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Iterator

from deinplace.analysis.names import SCOPES, Names, imported, statements
from deinplace.sourcecode import Code
from deinplace.transforms.legacy.inference.tensors import METHOD_NAMES, TENSOR_ONLY

Function = ast.FunctionDef | ast.AsyncFunctionDef
_TYPE_TESTS = ("isinstance", "is_tensor", "type", "hasattr")


def parameters(function: Function) -> list[ast.arg]:
    spec = function.args
    return [*spec.posonlyargs, *spec.args, *spec.kwonlyargs, *filter(None, (spec.vararg, spec.kwarg))]


def bindings(scope: ast.Module | ast.ClassDef | Function) -> Iterator[str]:
    """Each name of the scope, once for every place that gives it a new object."""
    if isinstance(scope, Function):
        yield from (argument.arg for argument in parameters(scope))
    shared = {name for n in statements(scope.body) if isinstance(n, ast.Global | ast.Nonlocal) for name in n.names}
    pending: list[ast.AST] = list(scope.body)
    while pending:
        node = pending.pop()
        if isinstance(node, SCOPES):
            yield node.name
        elif isinstance(node, ast.Import | ast.ImportFrom):
            yield from dict(imported(node))
        elif isinstance(node, ast.Name):
            if not isinstance(node.ctx, ast.Load) and node.id not in shared:
                yield node.id
        elif not isinstance(node, ast.comprehension | ast.AugAssign):
            pending += ast.iter_child_nodes(node)


def calls_giving_pairs(code: Code) -> Iterator[ast.Call]:
    """`x.max(1)[1]` and `values, indices = x.sort(1)`, which NumPy's methods of those names do not suit."""
    for node in ast.walk(code.tree) if "torch" in code.text else ():
        match node:
            case ast.Subscript(value=call, slice=ast.Constant(value=0 | 1)) | ast.Assign([ast.Tuple([_, _])], call):
                if (
                    isinstance(call, ast.Call)
                    and call.args
                    and getattr(call.func, "attr", "") in ("max", "min", "sort")
                ):
                    yield call


def tensor_names(function: Function, names: Names, own_methods: set[str]) -> frozenset[str]:
    """The names that are bound once, never tested for their type, and used as only a tensor can be."""
    used: list[ast.expr] = []
    tested: list[ast.expr] = []
    for call in (node for node in ast.walk(function) if isinstance(node, ast.Call)):
        package, _, name = (names.dotted(call.func) or "").rpartition(".")
        if getattr(call.func, "id", name) in _TYPE_TESTS:
            tested += call.args[:1]
        elif package == "torch.nn.functional":
            used += call.args[: 2 if name.endswith(("loss", "entropy")) else 1]
        elif package == "torch" and name in METHOD_NAMES - {"pow", "normal", "add", "mul", "div", "addmm"}:
            used += call.args[:1]
        elif not package and isinstance(call.func, ast.Attribute) and call.func.attr in TENSOR_ONLY - own_methods:
            used.append(call.func.value)
    once = {name for name, count in Counter(bindings(function)).items() if count == 1}
    found, excluded = ({node.id for node in nodes if isinstance(node, ast.Name)} for nodes in (used, tested))
    return frozenset(found & once - excluded)
