"""A write keeps its target's dtype and device, and a functional form does not. These say when that matters."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from deinplace.analysis import dtypes, values
from deinplace.analysis.values import BOOL, DEFAULT, INTEGERS, LONG, MIXED, POSITIONS, Value
from deinplace.transforms.bindings import Bindings
from deinplace.transforms.sites import Subject

_FACTORY = re.compile(r"torch\.(zeros|ones|empty|full|eye|tensor|(Float)?Tensor)")
_SETS_DTYPE = re.compile(r"dtype|\.type(_as)?\(|\*\*")
_SETS_DEVICE = re.compile(r"device|\.(to|cuda|cpu|type|type_as)\(|\*\*")
# Signs that tensors may come in another dtype or on another device than a bare `torch.zeros(n)`.
_FOLLOWS_A_DTYPE = re.compile(r"\.dtype\b|\.type_as\(|dtype=(self\.)?dtype\b")
_OTHER_PRECISION = re.compile(r"\.(double|half|b?float16|float64)\b|(Double|Half)Tensor")
_OTHER_DEVICE = re.compile(r"\.cuda\b|\.device\b|\bdevice\s*[=),]")
_MAKES_COMPLEX = re.compile(r"fft|stft|as_complex|\.complex\(|\.eig(vals)?\(")
_WORKS_ON_COMPLEX = re.compile(r"\.(complex(64|128)|cfloat|cdouble|conj|imag|polar)\b|\b[\d.]+j\b")


def may_promote(subject: Subject, target: ast.expr, operand: Value) -> bool:
    """Whether `target + operand` may have another dtype than `target`."""
    mine, theirs = dtypes.of(subject.value(target)), dtypes.of(operand)
    if operand.tensor_like and theirs != BOOL and theirs not in INTEGERS and _precisions_may_differ(subject, target):
        return True
    is_probably_number = not operand.tensor_like and theirs == DEFAULT
    return values.may_promote(mine, theirs) and not (is_probably_number and mine in INTEGERS)


def conversion(subject: Subject, buffer: ast.expr, stored: Value, like: str) -> str:
    """The call, if any, that does to a tensor what storing it in `buffer` does. `like` names a tensor of that kind."""
    if is_left_on_the_cpu(subject, buffer):
        return f".to({like})"
    mine, theirs = (LONG if dtype == POSITIONS else dtype for dtype in map(dtypes.of, (subject.value(buffer), stored)))
    return f".to({like}.dtype)" if mine != theirs or mine == MIXED or _precisions_may_differ(subject, buffer) else ""


def is_left_on_the_cpu(subject: Subject, buffer: ast.expr) -> bool:
    """Whether it was made without a device, in a file that uses devices. A store then moves its value."""
    is_bare = any(not _SETS_DEVICE.search(text) for text in _factory_calls(subject, buffer))
    return is_bare and bool(_OTHER_DEVICE.search(subject.code.text))


def works_on_complex(subject: Subject, node: ast.AST) -> bool:
    """Whether a function shows complex numbers. They may come from its caller, which a test run cannot tell."""
    return bool(_WORKS_ON_COMPLEX.search(subject.scope_text(node)))


def complex_doubt(subject: Subject) -> str:
    """`select_scatter` and `slice_scatter` have no gradient for a complex tensor."""
    shown = _MAKES_COMPLEX.search(subject.code.text) or _WORKS_ON_COMPLEX.search(subject.code.text)
    return "its scatter has no gradient if the tensor is complex" if shown else ""


def _precisions_may_differ(subject: Subject, buffer: ast.expr) -> bool:
    if "autocast" in subject.code.text:
        return True
    if all(map(_SETS_DTYPE.search, _factory_calls(subject, buffer))):
        return False
    *_, definition, module = subject.ancestors(buffer)
    assert isinstance(definition, ast.stmt)
    nearby = subject.code.text if subject.scope_of(buffer) is module else subject.text(definition)
    return bool(_FOLLOWS_A_DTYPE.search(nearby) or _OTHER_PRECISION.search(subject.code.text))


def _factory_calls(subject: Subject, buffer: ast.expr) -> Iterator[str]:
    """The text of each assignment that makes the variable from sizes alone, and not after another tensor."""
    bindings = Bindings.around(subject, buffer)
    stores = bindings.stores.get(buffer.id, ()) if isinstance(buffer, ast.Name) else ()
    for value in filter(None, map(bindings.value_at, stores)):
        call = value
        while isinstance(call, ast.Call) and not (dotted := subject.names.dotted(call.func)):
            call = call.func.value if isinstance(call.func, ast.Attribute) else call.func
        if isinstance(call, ast.Call) and _FACTORY.fullmatch(dotted or ""):
            yield subject.text(value)
