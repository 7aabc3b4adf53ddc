"""Syntax that may write in place. The analysis starts from the definitions that hold some."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from functools import lru_cache

from deinplace.analysis import operators
from deinplace.analysis.definitions import FLAG_NAME, last_name

_LEAVES = frozenset(
    {ast.Name, ast.Constant, ast.Load, ast.Store, str, int, type(None), bool, float, bytes, complex, type(...)}
)
# A constructor that mentions none of these has no tensor that needs a gradient.
_PARAMETER_WORD = re.compile(r"^(weight|bias)(_[ih]h.*)?$|[pP]arameter|requires_grad")
_WRITERS = frozenset({ast.Call, ast.AugAssign, ast.Subscript, ast.keyword, ast.arg, ast.Dict})
_TAKE_DEFAULTS = frozenset({"get", "pop", "getattr", "setattr"})


def is_underscored(name: str) -> bool:
    return name.endswith("_") and not name.endswith("__") and name != "requires_grad_"


def scattered_back(node: ast.expr) -> ast.expr | None:
    """`x`, for a view such as `x.diagonal()` whose new value one call can put back."""
    match node:
        case ast.Call(ast.Attribute(base, "diagonal" | "select")):
            return base
    return None


def links(call: ast.Call) -> list[ast.Call]:
    """The calls of `x.a_().b_()`, innermost first. None if the last call is not such a method."""
    chain = []
    node: ast.expr = call
    while isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
        if not (is_underscored(node.func.attr) and operators.method(node.func.attr)):
            break
        chain.append(node)
        node = node.func.value
    return chain[::-1]


@lru_cache(maxsize=1 << 10)
def may_write(root: ast.AST) -> bool:
    if isinstance(root, ast.ClassDef):
        return any(map(may_write, root.body))
    nodes = list(_nodes(root))
    candidates = [node for node in nodes if _may_write(node)]
    if not candidates or not isinstance(root, ast.FunctionDef):
        return bool(candidates)
    counters, containers = _plain_names(nodes)
    only_builds = root.name == "__init__" and not any(map(_hints_at_gradients, nodes))
    return not all(_is_plain(node, counters, containers, only_builds=only_builds) for node in candidates)


def _hints_at_gradients(node: ast.AST) -> bool:
    return getattr(node, "arg", "") == "requires_grad" or bool(_PARAMETER_WORD.search(last_name(node)))


def _plain_names(nodes: list[ast.AST]) -> tuple[set[str], set[str]]:
    """The variables that only ever count, and those that only ever hold a new list or dict."""
    values: dict[str, list[ast.expr | None]] = {}
    for node in nodes:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AugAssign(ast.Name(name), _, value):
                values.setdefault(name, []).append(value)
            case ast.AnnAssign(ast.Name(name), value=given):
                values.setdefault(name, []).append(given)
            case ast.arg(name):
                values.setdefault(name, []).append(None)
            case ast.Assign() | ast.For() | ast.withitem() | ast.NamedExpr() | ast.Nonlocal() | ast.Global():
                for name in _bound_otherwise(node):
                    values.setdefault(name, []).append(None)
    counters = {name for name, of in values.items() if all(isinstance(value, ast.Constant) for value in of)}
    return counters, {name for name, of in values.items() if all(map(_is_new_container, of))}


def _bound_otherwise(node: ast.AST) -> list[str]:
    targets = [*getattr(node, "targets", ()), getattr(node, "target", None), getattr(node, "optional_vars", None)]
    parts = (part for target in targets if target for part in ast.walk(target))
    stored = [part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)]
    return [*stored, *getattr(node, "names", ())]


def _is_new_container(value: ast.expr | None) -> bool:
    is_call = isinstance(value, ast.Call) and last_name(value) in ("dict", "list", "OrderedDict")
    return is_call or isinstance(value, ast.Dict | ast.List | ast.DictComp | ast.ListComp)


def _is_plain(node: ast.AST, counters: set[str], containers: set[str], *, only_builds: bool) -> bool:
    match node:
        case ast.AugAssign(target):
            return only_builds or getattr(target, "id", "") in counters
        case ast.Subscript(owner, index) if not isinstance(getattr(index, "value", None), str):
            return only_builds or getattr(owner, "id", "") in containers
    return False


def _nodes(root: ast.AST) -> Iterator[ast.AST]:
    pending = [root]
    while pending:
        node = pending.pop()
        yield node
        for field in node._fields:
            child = getattr(node, field, None)
            if type(child) is list:
                pending += [item for item in child if type(item) not in _LEAVES]
            elif type(child) not in _LEAVES:
                pending.append(child)  # type: ignore[arg-type]  # what is no leaf is a node


def _may_write(node: ast.AST) -> bool:
    if type(node) not in _WRITERS:
        return False
    match node:
        case ast.Call(args=arguments):
            name = last_name(node)
            if name.endswith("_"):
                return is_underscored(name) and not ast.unparse(node.func).startswith(("nn.init.", "torch.nn.init."))
            constants = [argument.value for argument in arguments if isinstance(argument, ast.Constant)]
            is_other_setting = name in _TAKE_DEFAULTS or (name == "setdefault" and "inplace" not in constants)
            return not is_other_setting and any(constant is True for constant in constants)
        case ast.AugAssign(value=value):
            return not isinstance(value, ast.List | ast.Tuple | ast.ListComp | ast.JoinedStr)
        case ast.Subscript(ctx=ast.Store(), slice=index):
            is_named = isinstance(index, ast.Constant) and isinstance(index.value, str)
            return bool(FLAG_NAME.search(str(getattr(index, "value", "")))) if is_named else True
        case ast.keyword(str(name), value):
            is_off = isinstance(value, ast.Constant) and not value.value
            return not is_off and (name in ("out", "max_norm") or bool(FLAG_NAME.search(name)))
        case ast.arg(name):
            return bool(FLAG_NAME.search(name))
        case ast.Dict(keys):
            return any(isinstance(key, ast.Constant) and key.value == "inplace" for key in keys)
    return False
