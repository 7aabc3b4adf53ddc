"""Calls that leave the project: torch, NumPy, Python's own, and code that cannot be seen."""

from __future__ import annotations

import ast
import re

from deinplace.legacy.inference import layers, tensors
from deinplace.legacy.inference.arithmetic import binary, derived, iterated
from deinplace.legacy.inference.call import EvaluatedCall
from deinplace.legacy.inference.values import (
    ALWAYS,
    ARRAY,
    COUNT,
    FLOAT,
    INT,
    NOTHING,
    NUMBER,
    SOMETIMES,
    TENSOR,
    TEXT,
    UNKNOWN,
    OldValue,
    flags_of,
    join,
    join_all,
    list_of,
    tuple_of,
)
from deinplace.legacy.signs import last_name, words

VARIABLE = ("torch.autograd.Variable", "torch.autograd.variable.Variable")
ITERATING = words("list tuple set sorted reversed iter enumerate zip sum max min")
TEXT_FILE = "text file"
LINE = TEXT._replace(ref=TEXT_FILE)
"""Text that was read from a file in text mode."""
_KEEP_TEXT = words("strip rstrip lstrip lower upper replace")
_CRITERION = re.compile(r"(?i)crit(erion)?(_?\w{1,5})?$|(^|_)loss(_?(fn|func|function))?$")


def external(dotted: str, call: EvaluatedCall) -> OldValue:
    package, _, name = dotted.rpartition(".")
    if dotted in VARIABLE:
        return _variable(call)
    if package in ("torch", "torch.cuda") and (package == "torch" or name.endswith("Tensor")):
        return tensors.function(name, call)
    if package == "torch.nn.functional":
        return layers.functional(name, call)
    if package.startswith("torch.nn") and name[:1].isupper() and "utils" not in package:
        return layers.built(name, call)
    if package.startswith("torch.optim"):
        return OldValue("external", ref=f"{dotted}()")
    if name.startswith("clip_grad_norm"):
        return FLOAT
    if package == "torch.nn.init":
        return call.get(0)
    if package == "math":
        return INT if name in ("ceil", "floor") else FLOAT
    if package == "random" and name in ("randint", "randrange"):
        return INT
    if package.startswith("numpy"):
        return _numpy(name, call)
    return _builtin(name, call) if package == "builtins" else unseen(call)


def unseen(call: EvaluatedCall) -> OldValue:
    """Returns the result of an unknown callable. Given Variables, it is taken for a model of its first argument."""
    name = last_name(call.node.func) if isinstance(call.node, ast.Call) else ""
    lineage, first = derived(*call.everything), next(iter(call.everything), UNKNOWN)
    flags = flags_of(call.everything)
    result = UNKNOWN._replace(volatile=first.volatile or (SOMETIMES if flags else ""))
    if _CRITERION.search(name) and len(call.args) >= 2 and lineage.wrap != "data":
        return result._replace(kind="tensor", dtype="float", wrap="variable", single="reduce" not in call.keywords)
    return result._replace(wrap="variable") if lineage.wrap == "variable" else result


def flag_text(node: ast.expr) -> str:
    """Returns a `volatile` flag as a condition that can be evaluated a second time."""
    if isinstance(node, ast.Constant):
        return ALWAYS if node.value else ""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not) and isinstance(node.operand, ast.Constant):
        return "" if node.operand.value else ALWAYS
    return SOMETIMES if any(isinstance(part, ast.Call) for part in ast.walk(node)) else ast.unparse(node)


def _variable(call: EvaluatedCall) -> OldValue:
    source, wanted = call.get(0, "data"), call.get(1, "requires_grad")
    volatile = ""
    for keyword in call.node.keywords if isinstance(call.node, ast.Call) and call.wrapped_era else ():
        if keyword.arg == "volatile":
            volatile = flag_text(keyword.value)
            if isinstance(keyword.value, ast.Attribute) and keyword.value.attr == "volatile":
                volatile = call.facts[keyword.value.value].volatile
    grad = wanted.kind != "none" and wanted.constant is not False
    base = source if source.kind == "tensor" else TENSOR
    return base._replace(wrap="variable", grad=grad, volatile=volatile, ref=None).marked(call.node)


def _numpy(name: str, call: EvaluatedCall) -> OldValue:
    dtype = tensors.dtype_named(call.get(None, "dtype"))
    first = call.get(0)
    if name in ("zeros", "ones", "empty"):
        dtype = dtype or tensors.dtype_named(call.get(1)) or ("float" if len(call.everything) == 1 else None)
        return tensors.sized(ARRAY._replace(dtype=dtype), call.with_args(first))
    if name in ("array", "asarray", "triu", "tril"):
        kept = join_all(first.leaves()).dtype if name.startswith("tri") or len(call.everything) == 1 else None
        return tensors.filled(ARRAY._replace(dtype=dtype or kept), first)
    if name in ("sqrt", "log", "exp") and first.kind == "number":
        return FLOAT
    return UNKNOWN._replace(grad=False)


def array_method(name: str, array: OldValue, call: EvaluatedCall) -> OldValue:
    if name == "astype":
        return array._replace(dtype=tensors.dtype_named(call.get(0)))
    if name == "reshape":
        return tensors.sized(array, call)
    return array if name == "copy" else UNKNOWN._replace(grad=False)


def text_method(name: str, text: OldValue, call: EvaluatedCall) -> OldValue:
    if name == "join":
        call.facts.use_as_number(call.get(0))
    if name in ("split", "rsplit", "splitlines"):
        return list_of(text._replace(constant=None))
    return text._replace(constant=None) if name in _KEEP_TEXT else TEXT if name in ("format", "join") else UNKNOWN


def _builtin(name: str, call: EvaluatedCall) -> OldValue:
    first = call.get(0)
    if name in ITERATING and isinstance(call.node, ast.Call) and (len(call.args) == 1 or name in ("zip", "enumerate")):
        call.facts.iterated.update(call.node.args)

    def item(position: int = 0) -> OldValue:
        value = call.get(position)
        result = iterated(value, call.facts, call.wrapped_era) if value.kind != "none" else NOTHING
        nodes = getattr(call.node, "args", ())
        return result.taken(value, nodes[position]) if position < len(nodes) == len(call.args) else result

    match name:
        case "len":
            return COUNT
        case "int" | "long" | "bool" | "isinstance" | "hasattr":
            return INT._replace(natural=first.natural)
        case "float":
            return FLOAT
        case "round":
            call.facts.use_as_number(first)
            return NUMBER
        case "str" | "repr" | "format":
            return TEXT._replace(taken_at=first.taken_at)
        case "map" if first.ref == "builtins.str" and isinstance(call.node, ast.Call):
            call.facts.iterated.update(call.node.args[1:])
            return list_of(TEXT._replace(taken_at=item(1).taken_at))
        case "open" if call.get(1, "mode").kind == "none" or call.get(1, "mode").constant in ("r", "rt", "rU"):
            return list_of(LINE)._replace(ref=TEXT_FILE)
        case "range" | "xrange":
            for bound in call.args:
                call.facts.use(bound, "integer")
            return list_of(COUNT if len(call.args) == 1 or (len(call.args) == 2 and first.natural) else INT)
        case "list" | "tuple" if first.items is not None and first.kind == "sequence":
            return first._replace(ref=None)
        case "list" | "tuple" | "set" | "sorted" | "reversed" | "iter":
            return list_of(item())
        case "next":
            return join(item(), call.get(1)) if first.kind == "sequence" else UNKNOWN
        case "enumerate":
            return list_of(tuple_of((COUNT, item())))
        case "zip" if not call.spread:
            return list_of(tuple_of(map(item, range(len(call.args)))))
        case "dict" if not call.args:
            return list_of(join_all(call.everything), "mapping")
        case "sum":
            start = call.get(1) if len(call.args) > 1 else COUNT
            return binary(call.node, ast.Add(), start, item(), call.facts)
        case "max" | "min":
            return (item() if len(call.args) == 1 else join_all(call.args))._replace(constant=None)
        case "abs":
            return first._replace(constant=None, natural=True)
    return UNKNOWN


def container_method(name: str, container: OldValue, call: EvaluatedCall) -> tuple[OldValue, OldValue]:
    """Returns the result of a container's method, and the container afterwards."""
    contents = container.contents()
    loose = list_of(contents, container.kind)
    if name in ("append", "add", "insert", "setdefault", "extend", "update") and call.args:
        added = call.args[-1]
        if name in ("extend", "update"):
            added = added.contents()
        return UNKNOWN, list_of(join(contents, added), container.kind)
    if name in ("pop", "get"):
        return join(contents, call.get(1)), loose
    if name in ("values", "itervalues"):
        return list_of(contents), container
    if name in ("items", "iteritems"):
        return list_of(tuple_of((UNKNOWN, contents))), container
    return UNKNOWN, loose if name in ("reverse", "sort", "remove", "clear") else container
