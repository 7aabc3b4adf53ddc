"""Which definitions may write to a tensor, going by their syntax. The analysis starts from those alone."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Iterator

from deinplace.analysis.facts import SiteFacts
from deinplace.symbols.bindings import bindings_in
from deinplace.symbols.definitions import FLAG_NAME, Function, Module
from deinplace.symbols.plain import PlainValues
from deinplace.syntax.spelling import is_sequence, is_text, last_name
from deinplace.syntax.trees import SCOPES, first_line, statements, touches, walk
from deinplace.torchfacts import operators
from deinplace.torchfacts.writes import is_underscored

# A statement without any of these has no write inside an expression. Each starts with text, which is quick to find.
_HINTS = [
    re.compile(hint) for hint in (r"_(?<!__)\s*\(", "True(?<!=True)", "lace", "LACE", r"out\s*=(?<!\wout=)", "max_norm")
]
# A constructor that mentions none of these has no tensor that needs a gradient.
_PARAMETER_WORD = re.compile(r"^(?:weight|bias)(?:_[ih]h\w*)?$|[pP]arameter|requires_grad")
_TAKE_DEFAULTS = frozenset({"get", "pop", "getattr", "setattr", "setdefault"})
Definition = ast.stmt | ast.Lambda


class Triage:
    def __init__(self, module: Module, lines: Iterable[int]) -> None:
        self._module, self._code = module, module.code
        self.lines = set(lines)
        """The lines that a run, or the analysis of other code, has shown to write."""
        self._by_syntax: dict[Definition, bool] = {}
        self._writing_lines: set[int] = set()
        self._plain = PlainValues(module)
        self._hinted = sorted(
            {self._code.line_at(hint.start()) for h in _HINTS for hint in h.finditer(self._code.text)}
        )

    def may_write(self, node: Definition) -> bool:
        if isinstance(node, ast.ClassDef):
            return any(map(self.may_write, node.body))
        if node not in self._by_syntax:
            plain = self._plain.within(node) if isinstance(node, SCOPES) else self._plain
            by_statement = _has_writing_statement(node, plain) and not self._is_constructor_without_parameters(node)
            self._by_syntax[node] = by_statement or self._has_writing_expression(node)
            if self._by_syntax[node]:
                self._writing_lines.update(range(first_line(node), (node.end_lineno or 0) + 1))
        return self._by_syntax[node] or touches(node, sorted(self.lines))

    def is_writing_closure(self, function: Function) -> bool:
        """Whether it is a lambda or a nested function of this file that may write. No name leads to its users."""
        node = function.node
        if function.module is not self._module or not (function.outer or isinstance(node, ast.Lambda)):
            return False
        by_statement = _has_writing_statement(node, PlainValues(self._module, node))
        return by_statement or self._has_writing_expression(node) or touches(node, sorted(self.lines))

    def writes_in(self, root: ast.AST) -> Iterator[ast.AST]:
        """Yields the sites that the syntax alone suggests, for code that the analysis could not read."""
        plain = self._plain.within(root) if isinstance(root, SCOPES) else self._plain
        for node in walk(root):
            match node:
                case ast.AugAssign() if _statement_writes(node, plain):
                    yield node
                case ast.Assign() if _statement_writes(node, plain):
                    yield from _stores(node)
                case ast.Call(keywords=keywords):
                    yield from (k.value for k in keywords if FLAG_NAME.search(k.arg or "") and self._writes(k))
                    if self._is_in_place_call(node) or any(k.arg == "out" and self._writes(k) for k in keywords):
                        yield node

    def is_worth_an_edit(self, writes: Iterable[SiteFacts]) -> bool:
        """Whether one of some writes deserves a finding, and has no obstacle so far."""
        editable = (facts for facts in writes if facts.on_tensor and not facts.obstacles)
        return any(facts.needs_finding or any(place.line in self.lines for place in facts.places) for facts in editable)

    def covers(self, line: int) -> bool:
        """Whether the line lies in code that has been found to write."""
        return line in self.lines or line in self._writing_lines

    def _is_constructor_without_parameters(self, node: Definition) -> bool:
        if getattr(node, "name", "") != "__init__":
            return False
        names = (last_name(part) for part in walk(node) if isinstance(part, ast.Name | ast.Attribute))
        return not (any(map(_PARAMETER_WORD.search, names)) or self._module.mentions(node, "requires_grad"))

    def _has_writing_expression(self, root: Definition) -> bool:
        return touches(root, self._hinted) and any(map(self._writes, walk(root, self._hinted)))

    def _writes(self, node: ast.AST) -> bool:
        if isinstance(node, ast.Call):
            return self._is_in_place_call(node) or self._may_pass_flag(node)
        if isinstance(node, ast.keyword):
            is_off = isinstance(node.value, ast.Constant) and not node.value.value
            return not is_off and (node.arg in ("out", "max_norm") or bool(FLAG_NAME.search(node.arg or "")))
        if isinstance(node, ast.Constant):  # a key, as in `options["inplace"] = True`
            return isinstance(node.value, str) and node.value.isidentifier() and bool(FLAG_NAME.search(node.value))
        return isinstance(node, ast.arg) and bool(FLAG_NAME.search(node.arg))

    def _is_in_place_call(self, call: ast.Call) -> bool:
        """Whether it calls one of torch's in-place operators. A function of the project's own has its write inside."""
        name = last_name(call)
        if not is_underscored(name):
            return False
        dotted = self._module.names.dotted(call.func) or ""
        if dotted.startswith("torch.") and operators.function(dotted):
            return True
        owner = getattr(call.func, "value", call.func)
        if last_name(owner) == "init" or ".init." in dotted or _goes_through_data(owner):
            return False
        return bool(operators.method(name) or operators.function(f"torch.nn.functional.{name}"))

    def _may_pass_flag(self, call: ast.Call) -> bool:
        if not any(isinstance(given, ast.Constant) and given.value is True for given in call.args):
            return False
        dotted = self._module.names.dotted(call.func)
        if dotted and (operator := operators.function(dotted) or operators.layer(dotted)):
            return "inplace" in operator.parameters
        return last_name(call) not in _TAKE_DEFAULTS


def _has_writing_statement(root: Definition, plain: PlainValues) -> bool:
    body = [] if isinstance(root, ast.Lambda) else [root]
    return any(_statement_writes(node, plain) for node in statements(body, nested=True))


def _statement_writes(node: ast.AST, plain: PlainValues) -> bool:
    if isinstance(node, ast.AugAssign):
        return not (is_sequence(node.value) or plain.is_plain(node.target) or _goes_through_data(node.target))
    return any(
        not (
            is_text(store.slice)
            or plain.is_key(store.slice)
            or plain.is_plain(store.value)
            or _goes_through_data(store)
        )
        for store in _stores(node)
    )


def _stores(node: ast.AST) -> Iterator[ast.Subscript]:
    return (target for target, _, _ in bindings_in(node) if isinstance(target, ast.Subscript))


def _goes_through_data(node: ast.expr) -> bool:
    """Whether a target is like `layer.weight.data`. Only a run can show such a hidden write to do harm."""
    while isinstance(node, ast.Subscript) or (isinstance(node, ast.Call) and is_underscored(last_name(node))):
        node = node.value if isinstance(node, ast.Subscript) else getattr(node.func, "value", node.func)
    return isinstance(node, ast.Attribute) and node.attr == "data" and isinstance(node.value, ast.Attribute)
