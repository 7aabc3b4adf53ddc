"""The results of calls that one of the project's hooks may turn into leaves.

Fine-tuning freezes a model's word table, and has a hook switch on `requires_grad` of its output. Where the hook does
not name its layer, the table is recognised by its class or its name. That only says where to expect an error, and never
whether an edit is safe.
"""

from __future__ import annotations

import ast
import re

from deinplace.analysis.domain.values import GRAD, LEAF_BY_HOOK, OPAQUE, Value
from deinplace.analysis.machine.frame import Call, Frame
from deinplace.symbols.hooks import EVERY, hooks_around
from deinplace.syntax.spelling import last_name

_TABLE = re.compile(r"wte|emb(ed(dings?)?)?|(?=.*emb).*(tok|word|input).*", re.IGNORECASE)


def of_table(frame: Frame, call: Call, result: Value) -> Value:
    """Returns the output of an embedding. It is the model's first layer if its indices come from the caller."""
    given = call.first.node
    is_first = isinstance(given, ast.Name) and any(obj.argument for obj in call.first.value.objects)
    return _marked(frame, call.node, result) if is_first and EVERY in _hooked(frame) else result


def by_name(frame: Frame, node: ast.Call, call: Call, result: Value) -> Value:
    """Returns the result of a call of something that a hook names, or that is unknown and is named as a word table."""
    if not (frame.judged and node.args and (hooked := _hooked(frame))):
        return result
    name, is_attribute = last_name(node.func), isinstance(node.func, ast.Attribute)
    if is_attribute and name in hooked:
        return _marked(frame, node, result)
    owner = frame.function.owner if frame.function else None
    is_table = _TABLE.fullmatch(name) or (is_attribute and owner and _TABLE.fullmatch(owner.name))
    given = [argument for argument in call.positional if argument.node is node.args[0]]
    return of_table(frame, Call(given, node=node), result) if is_table and result.has(OPAQUE) else result


def _hooked(frame: Frame) -> frozenset[str]:
    return frame.program.surroundings.remembered(frame.module, hooks_around).leaves


def _marked(frame: Frame, node: ast.Call | None, result: Value) -> Value:
    if node and frame.judged:
        frame.leaf_sources.update(dict.fromkeys(result.objects, node))
    return result.with_traits(LEAF_BY_HOOK | GRAD)
