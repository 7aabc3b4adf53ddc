"""Evaluates expressions in one activation of a module, class body or function."""

from __future__ import annotations

import ast
import builtins
import re
from abc import ABC, abstractmethod

from deinplace.legacy.inference import arithmetic, layers, library, tensors
from deinplace.legacy.inference.call import EvaluatedCall
from deinplace.legacy.inference.facts import Namespace
from deinplace.legacy.inference.program import ProjectInference
from deinplace.legacy.inference.values import (
    ALWAYS,
    INT,
    NONE,
    NOTHING,
    TENSOR,
    TEXT,
    UNKNOWN,
    OldValue,
    join,
    join_all,
    list_of,
    literal,
    tuple_of,
)
from deinplace.legacy.signs import last_name

Environment = dict[str, OldValue]
_BUILTINS = {*dir(builtins), "xrange", "long"}
_LOOKUP_TABLE = re.compile(
    r"(?i)vocab(ulary)?$|itos$|dict$|(2|_to_)(word|char|tag|label|token|name)s?$|(names|classes)$"
)
_HOLDER = re.compile(
    r"(?i)(set|loader|corpus|batch|packed|sequence|node|tree|msg|message|event|request|response|record|obj|self|args)$"
)


def path_of(node: ast.expr) -> str | None:
    """Returns the text of `x` or `self.x`, the places whose contents are followed line by line."""
    match node:
        case ast.Name(id=name):
            return name
        case ast.Attribute(value=ast.Name(id=owner), attr=name) if name not in ("data", "grad"):
            return f"{owner}.{name}"
    return None


class ExpressionEvaluator(ABC):
    """Gives each expression a value, and notes it in the facts."""

    def __init__(self, program: ProjectInference, scope: Namespace) -> None:
        self.program = program
        self.facts = program.facts
        self.scope = scope
        self.env: Environment = {}
        self.learns = False
        self.yielded: OldValue | None = None
        self.wrapped_era = program.family.era(scope.path) == "0.3"
        self.floors_quotients = program.family.floors_quotients(scope.path)

    @abstractmethod
    def assign(self, target: ast.expr, value: OldValue) -> None: ...

    @abstractmethod
    def narrow(self, test: ast.expr, holds: bool) -> None: ...

    @abstractmethod
    def _call(self, node: ast.Call) -> OldValue: ...

    @abstractmethod
    def _run(self, function: Namespace, receiver: OldValue | None, call: EvaluatedCall) -> OldValue: ...

    def refine(self, node: ast.expr, **known: object) -> None:
        """Records what a use has shown about a name."""
        if (path := path_of(node)) and (value := self.env.get(path)) and value.kind in ("unknown", "tensor"):
            self.env[path] = value._replace(kind="tensor", **known)  # type: ignore[arg-type]

    def evaluate(self, node: ast.expr) -> OldValue:
        value = self._value(node)
        self.facts.note(node, value)
        return value

    def operation(self, node: ast.BinOp | ast.AugAssign, left: OldValue, right: OldValue) -> OldValue:
        result = arithmetic.binary(node, node.op, left, right, self.facts)
        is_floored = self.floors_quotients and isinstance(node.op, ast.Div) and left.whole_number and right.whole_number
        return result._replace(dtype="long") if is_floored else result

    def item_of(self, node: ast.expr, value: OldValue) -> OldValue:
        self.facts.iterated.add(node)
        return arithmetic.iterated(value, self.facts, self.wrapped_era).taken(value, node)

    def _value(self, node: ast.expr) -> OldValue:
        match node:
            case ast.Name():
                return self._lookup(node.id)
            case ast.Constant():
                return arithmetic.ELLIPSIS if node.value is ... else literal(node.value)
            case ast.Attribute():
                owner = self.evaluate(node.value)
                return self.env.get(path_of(node) or "") or self._attribute(owner, node)
            case ast.Call():
                return self._call(node)
            case ast.Subscript():
                return self.subscript(self.evaluate(node.value), node)
            case ast.BinOp():
                return self.operation(node, self.evaluate(node.left), self.evaluate(node.right))
            case ast.UnaryOp():
                return arithmetic.unary(node, self.evaluate(node.operand))
            case ast.Compare():
                return self._compare(node)
            case ast.BoolOp():
                return join_all([self.evaluate(operand) for operand in node.values])
            case ast.IfExp():
                return self._choice(node)
            case ast.Tuple() | ast.List() | ast.Set():
                items, rest = self._positional(node.elts)
                return list_of(join_all([*items, *rest])) if rest else tuple_of(items)
            case ast.Dict():
                for key in filter(None, node.keys):
                    self.facts.use_as_number(self.evaluate(key))
                contents = join_all([self._passed(value) for value in node.values])
                return list_of(UNKNOWN if None in node.keys else contents, "mapping")
            case ast.ListComp() | ast.SetComp() | ast.GeneratorExp() | ast.DictComp():
                return self._comprehension(node)
            case ast.Slice():
                bounds = [self.evaluate(bound) if bound else NONE for bound in (node.lower, node.upper, node.step)]
                self.facts.use(tuple_of(bounds), "integer")
                fixed = all(bound.kind == "none" or bound.integer is not None for bound in bounds) and not node.step
                return arithmetic.SLICE._replace(constant=tuple(b.integer for b in bounds) if fixed else None)
            case ast.Yield() | ast.YieldFrom():
                item = self.evaluate(node.value) if node.value else NONE
                self.yielded = join(self.yielded or NOTHING, item if isinstance(node, ast.Yield) else UNKNOWN)
                return UNKNOWN
            case ast.Lambda():
                outer = self.env
                self.env = outer | {a.arg: UNKNOWN for a in ast.walk(node.args) if isinstance(a, ast.arg)}
                self.evaluate(node.body)
                self.env = outer
                return UNKNOWN
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.expr):
                self.evaluate(child)
        return TEXT if isinstance(node, ast.JoinedStr) else UNKNOWN

    def subscript(self, owner: OldValue, node: ast.Subscript) -> OldValue:
        index = self.evaluate(node.slice)
        parts = [index] if not isinstance(node.slice, ast.Tuple) else index.items or [UNKNOWN]
        if owner.kind == "unknown" and (index.kind == "text" or _LOOKUP_TABLE.search(last_name(node.value))):
            self.facts.use_as_number(index)
        result = arithmetic.subscript(owner, index, parts, self.facts, self.wrapped_era)
        return result.taken(owner, node) if all(part.kind in ("number", "unknown") for part in parts) else result

    def _compare(self, node: ast.Compare) -> OldValue:
        operands = [self.evaluate(operand) for operand in (node.left, *node.comparators)]
        kinds = {operand.kind for operand in operands}
        if len(node.ops) > 1 or isinstance(node.ops[0], ast.Is | ast.IsNot | ast.In | ast.NotIn):
            if operands[1].kind in ("mapping", "sequence"):
                self.facts.use_as_number(operands[0])
            return INT
        if "nothing" in kinds:
            return NOTHING
        if "tensor" in kinds:
            return arithmetic.compared(*operands)
        if "array" in kinds:
            return OldValue("array", "mask", grad=False)
        if "unknown" in kinds and kinds <= {"unknown", "number"}:
            return arithmetic.compared(*operands)._replace(kind="unknown")
        return INT

    def _choice(self, node: ast.IfExp) -> OldValue:
        self.evaluate(node.test)
        outer, results = self.env, []
        for holds, branch in ((True, node.body), (False, node.orelse)):
            self.env = dict(outer)
            self.narrow(node.test, holds)
            results.append(self.evaluate(branch))
        self.env = outer
        return either(node.test, *results)

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> OldValue:
        outer = self.env
        self.env = dict(outer)
        for clause in node.generators:
            self.assign(clause.target, self.item_of(clause.iter, self.evaluate(clause.iter)))
            for test in clause.ifs:
                self.evaluate(test)
                self.narrow(test, True)
        if isinstance(node, ast.DictComp):
            self.facts.use_as_number(self.evaluate(node.key))
            result = list_of(self.evaluate(node.value), "mapping")
        else:
            result = list_of(self.evaluate(node.elt))
        self.env = outer
        return result

    def _lookup(self, name: str) -> OldValue:
        if name in self.env:
            return self.env[name]
        scope: Namespace | None = self.scope
        while scope:
            if isinstance(scope.node, ast.Module):
                value = self.program.member(scope, name)
                if value.kind == "nothing" and name in _BUILTINS:
                    return OldValue("external", ref=f"builtins.{name}")
                return self._or_unknown(value)
            if name in scope.bound and not isinstance(scope.node, ast.ClassDef):
                return self._or_unknown(self.program.stored([scope], name))
            scope = scope.parent
        return UNKNOWN

    def _or_unknown(self, value: OldValue) -> OldValue:
        return UNKNOWN if value.kind == "nothing" and not self.program.hopeful else value

    def _attribute(self, owner: OldValue, node: ast.Attribute) -> OldValue:
        name = node.attr
        if owner.kind in ("nothing", "none"):
            return NOTHING
        if owner.kind == "external":
            return owner._replace(ref=f"{owner.ref}.{name}") if str(owner.ref).count(".") < 6 else UNKNOWN
        if owner.kind == "options":
            return self.program.options.get(name, UNKNOWN)
        if owner.kind == "module":
            assert isinstance(owner.ref, Namespace)
            value = self.program.member(owner.ref, name)
            if value.kind == "nothing" and owner.ref.path.name == "__init__.py":
                return self.program.imported(owner.ref.path, f".{name}")
            return self._or_unknown(value)
        if isinstance(owner.ref, Namespace) and owner.kind in ("object", "class"):
            if (value := self._member(owner, owner.ref, node)).kind != "nothing" or name not in ("weight", "bias"):
                return self._or_unknown(value)
            return layers.PARAMETER
        if name == "shape":
            return tensors.size_of(owner)
        if owner.kind == "unknown" and name == "data" and not (owner.wrap or self._may_be_variable(node.value)):
            return UNKNOWN
        if owner.kind in ("tensor", "unknown") and name == "data":
            return owner._replace(kind="tensor", wrap="data", grad=False, volatile="", ref=None, marks=frozenset())
        if owner.kind in ("tensor", "unknown") and name == "grad":
            return TENSOR._replace(dtype="float", wrap="variable", rank=owner.rank)
        if name in ("weight", "bias") and owner.kind in ("layer", "unknown"):
            return layers.weight(owner, name) if owner.kind == "layer" else UNKNOWN._replace(wrap="variable")
        return UNKNOWN

    def _may_be_variable(self, node: ast.expr) -> bool:
        """Whether the owner of a `.data` may be a Variable. Many other objects have one."""
        return self.program.uses_torch(self.scope.path) and not _HOLDER.search(last_name(node))

    def _member(self, owner: OldValue, cls: Namespace, node: ast.Attribute) -> OldValue:
        if method := cls.method(node.attr):
            if isinstance(method.node, ast.ClassDef):
                return OldValue("class", ref=method)
            decorators = method.decorators
            receiver = None if "staticmethod" in decorators or owner.kind == "class" else owner
            receiver = OldValue("class", ref=cls) if "classmethod" in decorators else receiver
            if any(name == "property" or name.endswith(".setter") for name in decorators):
                getter = next(c for c in (method.parent or cls).children if c.name == node.attr)
                return self._run(getter, owner, EvaluatedCall(node, (), {}, self.facts, self.wrapped_era))
            return OldValue("function", ref=method, element=receiver)
        return self.program.stored([*cls.ancestors(), *cls.descendants()], node.attr)

    def _passed(self, node: ast.expr) -> OldValue:
        value = self.evaluate(node)
        self.program.escape(value)
        return value

    def _positional(self, nodes: list[ast.expr]) -> tuple[list[OldValue], list[OldValue]]:
        """Returns the values at known places, and those after a `*` of unknown length."""
        placed: list[OldValue] = []
        rest: list[OldValue] = []
        for node in nodes:
            if not isinstance(node, ast.Starred):
                (rest if rest else placed).append(self._passed(node))
            elif (value := self._passed(node.value)).items is not None and value.kind == "sequence" and not rest:
                placed += value.items
            else:
                rest.append(self.item_of(node.value, value))
        return placed, rest


def either(test: ast.expr, if_true: OldValue, if_false: OldValue) -> OldValue:
    """Joins two branches. If only one of them is volatile, the test becomes the flag."""
    joined = join(if_true, if_false)
    if "nothing" in (if_true.kind, if_false.kind) or {if_true.volatile, if_false.volatile} != {ALWAYS, ""}:
        return joined
    if not if_true.volatile:
        negated = isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not)
        test = test.operand if isinstance(test, ast.UnaryOp) and negated else ast.UnaryOp(ast.Not(), test)
    return joined._replace(volatile=library.flag_text(test)) if joined.volatile else joined
