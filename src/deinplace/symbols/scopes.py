"""One pass over a function: which names it binds and captures, and what their use says of their type."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from deinplace.syntax.names import Names, imported
from deinplace.syntax.trees import children, walk
from deinplace.torchfacts import operators

# Tensor methods that arrays, strings, containers or modules have too, and which so prove nothing.
COMMON_METHODS = frozenset(
    """add all any apply argmax argmin argsort bfloat16 choose clip conj copy cpu cuda cumprod cumsum diagonal
    dot double fill flatten float half index item max mean min nonzero prod put ravel repeat requires_grad_ reshape
    resize round size sort split squeeze std sum swapaxes take to tolist trace transpose type values var view
    log sub div mul pow norm select register_hook""".split()  # noqa: SIM905
)
ARITHMETIC_METHODS = frozenset({"mean", "sum", "std", "var", "reshape", "cumsum", "pow", "log", "norm", "float"})
_FOR_FLOATS = frozenset(
    {"matmul", "mm", "bmm", "einsum", "linear", "conv1d", "conv2d", "conv3d", "layer_norm", "normalize", "mse_loss"}
    | {"softmax", "log_softmax", "logsumexp", "sigmoid", "tanh", "softplus", "gelu", "mean", "std", "var", "norm"}
)
# The position of the argument that holds indices, counting a method's tensor.
_TAKE_INDICES = {"nll_loss": 1, "one_hot": 0, "bincount": 0, "embedding": 0, "masked_fill": 1, "masked_select": 1}
_TAKE_INDICES |= dict.fromkeys(("gather", "index_select", "index_add", "scatter_add", "scatter_add_", "index_add_"), 2)
TORCH_KEYWORDS = frozenset({"dim", "keepdim"})
SIZE_TAKERS = frozenset({"range", "zeros", "ones", "empty", "eye", "arange", "rand", "randn", "randperm"})

_NOTED = frozenset(
    {ast.Subscript, ast.BinOp, ast.If, ast.IfExp, ast.Yield, ast.YieldFrom, ast.Global, ast.Nonlocal, ast.Import}
    | {ast.ImportFrom, ast.ExceptHandler, ast.MatchAs, ast.MatchStar}
)


@dataclass
class Scope:
    local: set[str] = field(default_factory=set)
    free: set[str] = field(default_factory=set)
    captured: set[str] = field(default_factory=set)
    """Names that nested functions and classes use and do not bind."""
    declared_global: set[str] = field(default_factory=set)
    nonlocal_names: set[str] = field(default_factory=set)
    tensors: set[str] = field(default_factory=set)
    """Names used as only a tensor can be."""
    arrays_or_tensors: set[str] = field(default_factory=set)
    likely_tensors: set[str] = field(default_factory=set)
    """Those, in a file that has torch and no NumPy."""
    floating: set[str] = field(default_factory=set)
    """Names that go to a layer, a product of matrices, or another operation that is not for integers."""
    layers_given: dict[str, set[str]] = field(default_factory=dict)
    """The fields of `self` that each name is the first argument of."""
    indices: set[str] = field(default_factory=set)
    """Names that select entries, or go to an operation that is only for integers and masks."""
    counts: set[str] = field(default_factory=set)
    tested: set[str] = field(default_factory=set)
    """Names that are the whole condition of an `if`."""
    attributes_set: set[str] = field(default_factory=set)
    generator: bool = False

    def is_used_as_tensor(self, name: str) -> bool:
        return name in self.tensors or name in self.likely_tensors


def scan(body: Sequence[ast.AST], parameters: list[str], names: Names) -> Scope:
    scope = Scope(local=set(parameters))
    used: set[str] = set()
    outer = scope.nonlocal_names
    pending = list(body)
    while pending:
        node = pending.pop()
        kind = type(node)
        if kind is ast.Constant:
            continue
        if isinstance(node, ast.Name):
            (used if isinstance(node.ctx, ast.Load) else scope.local).add(node.id)
        elif isinstance(node, ast.Attribute):
            pending.append(node.value)
            if isinstance(node.ctx, ast.Store):
                scope.attributes_set.add(node.attr)
        elif isinstance(node, ast.Call):
            _note_call(node, scope, names)
            pending += node.func, *node.args, *(keyword.value for keyword in node.keywords)
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef):
            pending += _note_definition(node, scope, names)
        elif isinstance(node, ast.comprehension):
            pending += node.iter, *node.ifs  # its targets are its own
        else:
            if kind in _NOTED:
                _note_other(node, scope)
            pending += children(node)
    if "numpy" not in names.imports.values() and any(origin.startswith("torch") for origin in names.imports.values()):
        scope.likely_tensors = scope.arrays_or_tensors
    scope.local -= outer | scope.declared_global
    scope.free = (used | outer | scope.captured | scope.declared_global) - scope.local
    return scope


def _variables_behind(operands: Iterable[ast.expr]) -> Iterator[str]:
    """Yields the names of which some expressions are views."""
    for node in operands:
        while isinstance(node, ast.Subscript | ast.Attribute) or _is_view(node):
            node = node.func if isinstance(node, ast.Call) else getattr(node, "value", node)
        if isinstance(node, ast.Name):
            yield node.id


def _factors(operands: Sequence[ast.expr]) -> list[str]:
    """Returns the variables in an operation for floats. A matrix of integers may well be multiplied by itself."""
    names = list(_variables_behind(operands))
    return [] if len(names) == 2 and names[0] == names[1] else names


def _is_view(node: ast.expr) -> bool:
    operator = operators.method(getattr(node.func, "attr", "")) if isinstance(node, ast.Call) else None
    return operator is not None and operator.returns == "view"


def _note_other(node: ast.AST, scope: Scope) -> None:
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.MatMult):
        scope.floating.update(_factors((node.left, node.right)))
    elif isinstance(node, ast.Subscript):
        parts = getattr(node.slice, "elts", [node.slice])
        plain = (part for part in parts if not any(isinstance(inner, ast.Attribute) for inner in walk(part)))
        scope.indices.update(_variables_behind(plain))  # not `x.shape[0]`
    match node:
        case ast.Subscript(ast.Name(name), ast.Tuple()) | ast.BinOp(ast.Name(name), ast.MatMult()):
            scope.arrays_or_tensors.add(name)
        case ast.If(ast.Name(name)) | ast.IfExp(ast.Name(name)):
            scope.tested.add(name)
        case ast.Yield() | ast.YieldFrom():
            scope.generator = True
        case ast.Global(declared):
            scope.declared_global.update(declared)
        case ast.Nonlocal(declared):
            scope.nonlocal_names.update(declared)
        case ast.Import() | ast.ImportFrom():
            scope.local.update(name for name, _ in imported(node))
        case ast.ExceptHandler(name=str(name)) | ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)):
            scope.local.add(name)


def _note_definition(
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda | ast.ClassDef, scope: Scope, names: Names
) -> list[ast.expr]:
    """Returns the parts that are evaluated in the enclosing scope."""
    if not isinstance(node, ast.Lambda):
        scope.local.add(node.name)
    if isinstance(node, ast.ClassDef):
        inner = scan(node.body, [], names)
        scope.captured |= inner.free | inner.captured
        return node.bases
    spec = node.args
    own = [*spec.posonlyargs, *spec.args, *spec.kwonlyargs, *filter(None, (spec.vararg, spec.kwarg))]
    body = [node.body] if isinstance(node, ast.Lambda) else node.body
    inner = scan(body, [parameter.arg for parameter in own], names)
    scope.captured |= inner.free
    scope.attributes_set |= inner.attributes_set
    return [*spec.defaults, *filter(None, spec.kw_defaults)]


def _note_call(node: ast.Call, scope: Scope, names: Names) -> None:
    callee = node.func
    name = callee.attr if isinstance(callee, ast.Attribute) else callee.id if isinstance(callee, ast.Name) else ""
    if name.removeprefix("new_") in SIZE_TAKERS:
        scope.counts.update(argument.id for argument in node.args if isinstance(argument, ast.Name))
    owner = [callee.value] if isinstance(callee, ast.Attribute) else []
    if name in _FOR_FLOATS or any(getattr(each, "id", "") == "self" for each in owner):
        receiver = [] if names.dotted(callee) else owner
        scope.floating.update(_factors([*receiver, *node.args[: None if name in _FOR_FLOATS else 1]]))
    if owner and getattr(owner[0], "id", "") == "self":
        for given in _variables_behind(node.args[:1]):
            scope.layers_given.setdefault(given, set()).add(name)
    if (position := _TAKE_INDICES.get(name)) is not None:
        operands = node.args if names.dotted(callee) else [*owner, *node.args]
        scope.indices.update(_variables_behind(operands[position : position + 1]))
    if dotted := names.dotted(callee):
        operator = operators.function(dotted)
        first = node.args[0] if node.args else None
        if operator and isinstance(first, ast.Name) and operator.parameters[:1] in (("input",), ("self",)):
            scope.tensors.add(first.id)
    elif isinstance(callee, ast.Attribute) and isinstance(callee.value, ast.Name) and operators.method(name):
        if proves_tensor(name, node):
            scope.tensors.add(callee.value.id)
        elif name in ARITHMETIC_METHODS:
            scope.arrays_or_tensors.add(callee.value.id)


def proves_tensor(method: str, call: ast.Call | None) -> bool:
    """Whether only a tensor takes this call of one of its methods."""
    if method not in COMMON_METHODS:
        return True
    if call is None:
        return False
    sized = method in ("size", "view") and bool(call.args)
    return sized or any(keyword.arg in TORCH_KEYWORDS for keyword in call.keywords)
