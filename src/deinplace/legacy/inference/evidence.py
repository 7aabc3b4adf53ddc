"""What a function's own text shows about its names, before any of it is interpreted."""

from __future__ import annotations

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from deinplace.legacy.inference.tensors import METHOD_NAMES, TENSOR_ONLY
from deinplace.legacy.inference.values import FLOAT, INT, TENSOR, UNKNOWN, OldValue
from deinplace.legacy.signs import last_name, words
from deinplace.syntax.code import Code
from deinplace.syntax.names import Names, imported
from deinplace.syntax.trees import SCOPES, statements

Function = ast.FunctionDef | ast.AsyncFunctionDef
_TYPE_TESTS = ("isinstance", "is_tensor", "type", "hasattr")
_TAKE_NUMBERS = words("pow normal add mul div addmm")
_FACTORY = re.compile(r"zeros|ones|randn?|\w*Tensor")
_ANNOTATIONS = {"int": INT, "float": FLOAT} | dict.fromkeys(("Variable", "Tensor", "FloatTensor", "LongTensor"), TENSOR)


def parameters(function: Function) -> list[ast.arg]:
    spec = function.args
    return [*spec.posonlyargs, *spec.args, *spec.kwonlyargs, *filter(None, (spec.vararg, spec.kwarg))]


def bindings(scope: ast.Module | ast.ClassDef | Function) -> Iterator[str]:
    """Yields each name of the scope, once for every place that gives it a new object."""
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
    """Yields the calls in `x.max(1)[1]` and `values, indices = x.sort(1)`. Only torch's give a pair."""
    for node in ast.walk(code.tree) if "torch" in code.text else ():
        match node:
            case ast.Subscript(value=call, slice=ast.Constant(value=0 | 1)) | ast.Assign([ast.Tuple([_, _])], call):
                if (
                    isinstance(call, ast.Call)
                    and call.args
                    and getattr(call.func, "attr", "") in ("max", "min", "sort")
                ):
                    yield call


def shown_values(function: Function, names: Names, own_methods: set[str]) -> dict[str, OldValue]:
    """Returns the names that are bound once, never tested for their type, and used as only a tensor or an int is."""
    uses: list[tuple[ast.expr, OldValue]] = []
    for call in (node for node in ast.walk(function) if isinstance(node, ast.Call)):
        uses += _uses(call, names, own_methods)
    found: dict[str, set[OldValue]] = defaultdict(set)
    for node, value in uses:
        if isinstance(node, ast.Name):
            found[node.id].add(value)
    for parameter in parameters(function):
        if parameter.annotation and (annotated := _ANNOTATIONS.get(last_name(parameter.annotation))):
            found[parameter.arg].add(annotated)
    counts = Counter(bindings(function))
    return {name: values.pop() for name, values in found.items() if counts[name] == 1 and len(values) == 1}


def losses(function: Function) -> frozenset[str]:
    """Returns the names that are bound once, and that a bare `backward()` shows to have one element."""
    counts, found = Counter(bindings(function)), set()
    for node in ast.walk(function):
        match node:
            case ast.Call(func=ast.Attribute(value=ast.Name(id=name), attr="backward"), args=[], keywords=keywords):
                if counts[name] == 1 and all(keyword.arg not in ("gradient", None) for keyword in keywords):
                    found.add(name)
    return frozenset(found)


def plain_operands(function: Function, names: Names) -> frozenset[str]:
    """Returns the operands of `torch.dot` that go into a tensor from a factory, with which no Variable could mix."""
    flows: dict[str, set[str]] = defaultdict(set)
    made, operands = set[str](), set[str]()
    for node in ast.walk(function):
        match node:
            case ast.Assign([ast.Name(id=name)], ast.Call(func=maker)) if names.dotted(maker) == "torch.zeros":
                made.add(name)
            case ast.Assign([ast.Name(id=name)], value) | ast.AugAssign(ast.Name(id=name), _, value):
                flows[name].update(_terms(value))
            case ast.Call(func=callee, args=arguments) if names.dotted(callee) == "torch.dot":
                operands.update(each.id for each in arguments if isinstance(each, ast.Name))
    counts = Counter(bindings(function))
    found = {name for name in made if counts[name] == 1}
    while new := {source for name in found for source in flows[name]} & operands - found:
        found |= new
    return frozenset(found & operands)


def _terms(node: ast.expr) -> list[str]:
    if isinstance(node, ast.BinOp):
        return _terms(node.left) + _terms(node.right)
    return [node.id] if isinstance(node, ast.Name) else []


def _uses(call: ast.Call, names: Names, own_methods: set[str]) -> Iterator[tuple[ast.expr, OldValue]]:
    package, _, name = (names.dotted(call.func) or "").rpartition(".")
    builtin, method = getattr(call.func, "id", ""), "" if package else getattr(call.func, "attr", "")
    if (builtin or name) in _TYPE_TESTS:
        yield from ((node, UNKNOWN) for node in call.args[:1])
    elif package == "torch.nn.functional":
        yield from ((node, TENSOR) for node in call.args[: 2 if name.endswith(("loss", "entropy")) else 1])
    elif package == "torch" and name in METHOD_NAMES - _TAKE_NUMBERS:
        yield from ((node, TENSOR) for node in call.args[:1])
    elif method in TENSOR_ONLY - own_methods and isinstance(call.func, ast.Attribute):
        yield call.func.value, TENSOR
    # A lone size may be a whole shape, or the contents.
    sizes = len(call.args) > 1 and (method in ("view", "expand") or (package == "torch" and _FACTORY.fullmatch(name)))
    if sizes or builtin in ("range", "xrange"):
        yield from ((node, INT) for node in call.args)
    elif package == "torch.nn" and name in ("Linear", "Embedding"):
        yield from ((node, INT) for node in call.args[:2])
