"""Evaluates expressions in one activation of a module, class body or function."""

from __future__ import annotations

import ast
import builtins
from typing import TYPE_CHECKING

from deinplace.transforms.legacy.inference import arithmetic, layers, library, tensors
from deinplace.transforms.legacy.inference.call import Call
from deinplace.transforms.legacy.inference.facts import Scope
from deinplace.transforms.legacy.inference.values import (
    ALWAYS,
    INT,
    NONE,
    NOTHING,
    TENSOR,
    TEXT,
    UNKNOWN,
    Value,
    join,
    join_all,
    list_of,
    literal,
    tuple_of,
)
from deinplace.transforms.legacy.signs import words

if TYPE_CHECKING:
    from deinplace.transforms.legacy.inference.program import Program

Environment = dict[str, Value]
_BUILTINS = {*dir(builtins), "xrange", "long"}
_COMMON_METHODS = {*dir(list), *dir(dict), *dir(str), *dir(set), *tensors.METHOD_NAMES, "forward", "step", "apply"}
_RETURN_THE_MODULE = words("cuda cpu eval train float double half to type share_memory")


def path_of(node: ast.expr) -> str | None:
    """`x` or `self.x`: the places whose contents are followed line by line."""
    match node:
        case ast.Name(id=name):
            return name
        case ast.Attribute(value=ast.Name(id=owner), attr=name) if name not in ("data", "grad"):
            return f"{owner}.{name}"
    return None


class Evaluator:
    def __init__(self, program: Program, scope: Scope) -> None:
        self.program = program
        self.facts = program.facts
        self.scope = scope
        self.env: Environment = {}
        self.learns = False
        self.yielded: Value | None = None
        self.wrapped_era = program.family.era(scope.path) == "0.3"

    def assign(self, target: ast.expr, value: Value) -> None:
        raise NotImplementedError

    def narrow(self, test: ast.expr, holds: bool) -> None:
        raise NotImplementedError

    def refine(self, node: ast.expr, **known: object) -> None:
        """Records what a use has shown about a name."""
        if (path := path_of(node)) and (value := self.env.get(path)) and value.kind in ("unknown", "tensor"):
            self.env[path] = value._replace(kind="tensor", **known)  # type: ignore[arg-type]

    def evaluate(self, node: ast.expr) -> Value:
        value = self._value(node)
        self.facts.note(node, value)
        return value

    def item_of(self, node: ast.expr, value: Value) -> Value:
        self.facts.iterated.add(node)
        return arithmetic.iterated(value, self.facts, self.wrapped_era)

    def _value(self, node: ast.expr) -> Value:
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
                return self.subscript(self.evaluate(node.value), node.slice)
            case ast.BinOp():
                return arithmetic.binary(node, node.op, self.evaluate(node.left), self.evaluate(node.right), self.facts)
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
                    self.evaluate(key)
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

    def subscript(self, owner: Value, index_node: ast.expr) -> Value:
        index = self.evaluate(index_node)
        parts = [index] if not isinstance(index_node, ast.Tuple) else index.items or [UNKNOWN]
        return arithmetic.subscript(owner, index, parts, self.facts, self.wrapped_era)

    def _compare(self, node: ast.Compare) -> Value:
        operands = [self.evaluate(operand) for operand in (node.left, *node.comparators)]
        kinds = {operand.kind for operand in operands}
        if len(node.ops) > 1 or isinstance(node.ops[0], ast.Is | ast.IsNot | ast.In | ast.NotIn):
            return INT
        if "nothing" in kinds:
            return NOTHING
        if "tensor" in kinds:
            return arithmetic.compared(*operands)
        if "array" in kinds:
            return Value("array", "mask", grad=False)
        if "unknown" in kinds and kinds <= {"unknown", "number"}:
            return arithmetic.compared(*operands)._replace(kind="unknown")
        return INT

    def _choice(self, node: ast.IfExp) -> Value:
        self.evaluate(node.test)
        outer, results = self.env, []
        for holds, branch in ((True, node.body), (False, node.orelse)):
            self.env = dict(outer)
            self.narrow(node.test, holds)
            results.append(self.evaluate(branch))
        self.env = outer
        return either(node.test, *results)

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Value:
        outer = self.env
        self.env = dict(outer)
        for clause in node.generators:
            self.assign(clause.target, self.item_of(clause.iter, self.evaluate(clause.iter)))
            for test in clause.ifs:
                self.evaluate(test)
                self.narrow(test, True)
        if isinstance(node, ast.DictComp):
            self.evaluate(node.key)
            result = list_of(self.evaluate(node.value), "mapping")
        else:
            result = list_of(self.evaluate(node.elt))
        self.env = outer
        return result

    def _lookup(self, name: str) -> Value:
        if name in self.env:
            return self.env[name]
        scope: Scope | None = self.scope
        while scope:
            if isinstance(scope.node, ast.Module):
                value = self.program.member(scope, name)
                if value.kind == "nothing" and name in _BUILTINS:
                    return Value("external", ref=f"builtins.{name}")
                return self._or_unknown(value)
            if name in scope.bound and not isinstance(scope.node, ast.ClassDef):
                return self._or_unknown(self.program.stored([scope], name))
            scope = scope.parent
        return UNKNOWN

    def _or_unknown(self, value: Value) -> Value:
        return UNKNOWN if value.kind == "nothing" and not self.program.hopeful else value

    def _attribute(self, owner: Value, node: ast.Attribute) -> Value:
        name = node.attr
        if owner.kind in ("nothing", "none"):
            return NOTHING
        if owner.kind == "external":
            return owner._replace(ref=f"{owner.ref}.{name}") if str(owner.ref).count(".") < 6 else UNKNOWN
        if owner.kind == "module":
            assert isinstance(owner.ref, Scope)
            value = self.program.member(owner.ref, name)
            if value.kind == "nothing" and owner.ref.path.name == "__init__.py":
                return self.program.imported(owner.ref.path, f".{name}")
            return self._or_unknown(value)
        if isinstance(owner.ref, Scope) and owner.kind in ("object", "class"):
            if (value := self._member(owner, owner.ref, node)).kind != "nothing" or name not in ("weight", "bias"):
                return self._or_unknown(value)
            return layers.PARAMETER
        if name == "shape":
            return tensors.size_of(owner)
        if owner.kind in ("tensor", "unknown") and name == "data":
            return owner._replace(kind="tensor", wrap="data", grad=False, volatile="", ref=None, marks=frozenset())
        if owner.kind in ("tensor", "unknown") and name == "grad":
            return TENSOR._replace(dtype="float", wrap="variable", rank=owner.rank)
        if name in ("weight", "bias") and owner.kind in ("layer", "unknown"):
            return layers.weight(owner, name) if owner.kind == "layer" else UNKNOWN._replace(wrap="variable")
        return UNKNOWN

    def _member(self, owner: Value, cls: Scope, node: ast.Attribute) -> Value:
        if method := cls.method(node.attr):
            if isinstance(method.node, ast.ClassDef):
                return Value("class", ref=method)
            decorators = method.decorators
            receiver = None if "staticmethod" in decorators or owner.kind == "class" else owner
            receiver = Value("class", ref=cls) if "classmethod" in decorators else receiver
            if any(name == "property" or name.endswith(".setter") for name in decorators):
                getter = next(c for c in (method.parent or cls).children if c.name == node.attr)
                return self._run(getter, owner, Call(node, (), {}, self.facts, self.wrapped_era))
            return Value("function", ref=method, element=receiver)
        return self.program.stored([*cls.ancestors(), *cls.descendants()], node.attr)

    def _passed(self, node: ast.expr) -> Value:
        value = self.evaluate(node)
        self.program.escape(value)
        return value

    def _positional(self, nodes: list[ast.expr]) -> tuple[list[Value], list[Value]]:
        """The values at known places, and those after a `*` of unknown length."""
        placed: list[Value] = []
        rest: list[Value] = []
        for node in nodes:
            if not isinstance(node, ast.Starred):
                (rest if rest else placed).append(self._passed(node))
            elif (value := self._passed(node.value)).items is not None and value.kind == "sequence" and not rest:
                placed += value.items
            else:
                rest.append(self.item_of(node.value, value))
        return placed, rest

    def _call(self, node: ast.Call) -> Value:
        callee = self.evaluate(node.func) if not isinstance(node.func, ast.Attribute) else None
        owner = self.evaluate(node.func.value) if isinstance(node.func, ast.Attribute) else UNKNOWN
        args, spread = self._positional(node.args)
        keywords = {keyword.arg: self._passed(keyword.value) for keyword in node.keywords}
        spread += [UNKNOWN] * (None in keywords)
        named = {name: value for name, value in keywords.items() if name}
        call = Call(node, tuple(args), named, self.facts, self.wrapped_era, tuple(spread))
        if isinstance(node.func, ast.Attribute):
            if result := self._method(node.func, owner, call):
                return result
            callee = self.env.get(path_of(node.func) or "") or self._attribute(owner, node.func)
            self.facts.note(node.func, callee)
        return self.invoke(callee or UNKNOWN, call)

    def _method(self, func: ast.Attribute, owner: Value, call: Call) -> Value | None:
        """The result of a method that is not the project's own, or None."""
        name = func.attr
        if name == "backward":
            self._learn(call.node)
        if name == "load_state_dict":
            self.facts.use(call.get(0), "weights")
        if owner.kind == "unknown" and self._shows_tensor(name, owner, call):
            owner = owner._replace(kind="tensor")
            self.refine(func.value)
            self.facts.values[func.value] = self.facts[func.value]._replace(kind="tensor")
        if owner.kind == "tensor":
            return self._tensor_method(func, owner, call)
        if owner.kind == "unknown" and name in tensors.SHARED_WITH_NUMPY and not self.program.methods_named(name):
            return tensors.method(name, owner, call)._replace(kind="unknown")
        if owner.kind == "array":
            return library.array_method(name, owner, call)
        if owner.kind == "text":
            return TEXT if name in ("format", "join") else UNKNOWN
        if owner.kind in ("sequence", "mapping") and name not in _RETURN_THE_MODULE:
            result, changed = library.container_method(name, owner, call)
            if changed != owner:
                self.assign(func.value, changed)
            return result
        if owner.ref == "super":
            return self._inherited(name, owner.contents(), call)
        if isinstance(owner.ref, Scope) and owner.kind in ("object", "class"):
            return self._object_method(name, owner, owner.ref, call)
        if owner.kind in ("layer", "unknown", "sequence"):
            if name == "add_module" and owner.kind == "layer":
                self.assign(func.value, owner._replace(items=None, element=join(owner.contents(), call.get(1))))
            if name == "forward":
                return self.invoke(owner, call)
            candidates = self.program.methods_named(name) if owner.kind == "unknown" else []
            if name not in _COMMON_METHODS and candidates:
                return self._one_of(candidates, call)
            return self._module_method(name, owner, call)
        return None

    def _shows_tensor(self, name: str, owner: Value, call: Call) -> bool:
        bare = name.removesuffix("_")
        if bare != name and bare in tensors.METHOD_NAMES:
            return True
        known = owner.wrap is not None or owner.dtype is not None or call.node in self.program.paired
        if name in tensors.TENSOR_ONLY:
            return known or bool(name == "size" and call.args) or not self.program.methods_named(name)
        return name in tensors.METHOD_NAMES and (known or "dim" in call.keywords or "keepdim" in call.keywords)

    def _tensor_method(self, func: ast.Attribute, owner: Value, call: Call) -> Value:
        if any(argument.kind == "nothing" for argument in call.args):
            return NOTHING
        name = func.attr.removesuffix("_")
        result = tensors.method(func.attr, owner, call)
        if name != func.attr and result.kind == "tensor":
            root = func.value
            while isinstance(root, ast.Call) and isinstance(root.func, ast.Attribute) and root.func.attr.endswith("_"):
                root = root.func.value
            self.changed(root, result)
        if name == "backward" and not call.args and "gradient" not in call.keywords:
            self.refine(func.value, single=True)
        if name in tensors.MASKED and isinstance(call.node, ast.Call) and call.args and call.args[0].dtype is None:
            self.refine(call.node.args[0], dtype="bits")
        return result

    def changed(self, node: ast.expr, value: Value) -> None:
        """After an in-place method on a place, or on its `.data`."""
        if isinstance(node, ast.Attribute) and node.attr == "data":
            owner = self.facts[node.value]
            node = node.value
            if owner.kind != "tensor" or (owner.rank, owner.last) == (value.rank, value.last):
                return
            value = owner._replace(rank=value.rank, last=value.last, single=value.single)
        if path_of(node):
            self.assign(node, value)

    def _module_method(self, name: str, owner: Value, call: Call) -> Value | None:
        if name == "parameters":
            return list_of(layers.PARAMETER)
        if name == "named_parameters":
            return list_of(tuple_of((TEXT, layers.PARAMETER)))
        return owner if name in _RETURN_THE_MODULE else None

    def _object_method(self, name: str, owner: Value, cls: Scope, call: Call) -> Value | None:
        if cls.method(name):
            overrides = [m for sub in cls.descendants() if (m := sub.method(name)) and m.parent is sub]
            if not overrides or owner.kind == "class":
                return None
            return self._one_of([*filter(None, [cls.method(name)]), *overrides], call)
        if name in ("register_buffer", "register_parameter", "add_module"):
            if isinstance(attribute := call.get(0).constant, str):
                self.program.store(cls, attribute, call.get(1))
            return NONE
        if name == "save_for_backward":
            for alias in ("saved_tensors", "saved_variables"):
                wrap = "data" if alias == "saved_tensors" else "variable"
                saved = (value._replace(wrap=wrap, grad=wrap == "variable") for value in call.args)  # type: ignore[arg-type]
                self.program.store(cls, alias, UNKNOWN if call.spread else tuple_of(saved))
            return NONE
        if name == "apply" and cls.is_autograd_function:
            return self._autograd_call(cls, call)
        return self._module_method(name, owner, call)

    def _one_of(self, methods: list[Scope], call: Call) -> Value:
        """Calls each method that the call may mean."""
        results = []
        for method in methods:
            receiver = None if "staticmethod" in method.decorators else Value("object", ref=method.parent)
            results.append(self._run(method, receiver, call))
        return join_all(results)

    def _inherited(self, name: str, receiver: Value, call: Call) -> Value:
        for base in self.scope.parent.ancestors()[1:] if self.scope.parent else ():
            if method := base.method(name):
                return self._run(method, receiver, call)
        return library.unseen(call)

    def _autograd_call(self, cls: Scope, call: Call) -> Value:
        if forward := cls.method("forward"):
            inputs = (
                a._replace(wrap="data", grad=False, volatile="") if a.kind in ("tensor", "unknown") else a
                for a in call.args
            )
            static = "staticmethod" in forward.decorators
            inputs = (a._replace(kind="tensor") if a.kind == "unknown" and not static else a for a in inputs)
            result = self._run(forward, Value("object", ref=cls), call.with_args(*inputs))
            lineage = arithmetic.derived(*call.everything)
            if result.kind == "tensor":
                return result._replace(wrap="variable", grad=True, volatile=lineage.volatile, marks=frozenset())
        return library.unseen(call)

    def invoke(self, callee: Value, call: Call) -> Value:
        if callee.kind in ("layer", "unknown"):
            for origin in callee.marks:
                self.facts.layer_inputs[origin].add(call.get(0).rank)
        if callee.kind == "nothing":
            return NOTHING
        if isinstance(scope := callee.ref, Scope):
            if callee.kind == "function":
                return self._run(scope, callee.element, call)
            if callee.kind == "class":
                instance = Value("object", ref=scope)
                if constructor := scope.method("__init__"):
                    self._run(constructor, instance, call)
                return instance
            if scope.is_autograd_function:
                return self._autograd_call(scope, call)
            name = "__call__" if scope.method("__call__") else "forward"
            if method := scope.method(name):
                return self._object_method(name, callee, scope, call) or self._run(method, callee, call)
        if any(argument.kind == "nothing" for argument in call.args):
            return NOTHING
        if callee.kind == "layer":
            return layers.applied(callee, call, self.invoke)
        if callee.ref == "builtins.super":
            first = next(iter(self.env.values()), UNKNOWN)
            return Value("external", ref="super", element=first)
        if callee.kind == "external":
            if callee.ref in ("torch.autograd.backward", "torch.autograd.grad"):
                self._learn(call.node)
            return library.external(str(callee.ref), call)
        return library.unseen(call)

    def _run(self, function: Scope, receiver: Value | None, call: Call) -> Value:
        if isinstance(function.node, ast.ClassDef):
            return UNKNOWN
        result, learns = self.program.call(function, receiver, call)
        if learns:
            self._learn(call.node)
        if receiver is not None or any(argument.kind == "object" for argument in call.args):
            self.env = {path: value for path, value in self.env.items() if "." not in path}
        wrapped = set(function.decorators) - {"staticmethod", "classmethod", "property"}
        return UNKNOWN if wrapped else result

    def _learn(self, node: ast.AST) -> None:
        self.learns = True
        self.facts.learning.add(node)


def either(test: ast.expr, if_true: Value, if_false: Value) -> Value:
    """The join of two branches. If only one of them is volatile, the test becomes the flag."""
    joined = join(if_true, if_false)
    if "nothing" in (if_true.kind, if_false.kind) or {if_true.volatile, if_false.volatile} != {ALWAYS, ""}:
        return joined
    if not if_true.volatile:
        negated = isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not)
        test = test.operand if isinstance(test, ast.UnaryOp) and negated else ast.UnaryOp(ast.Not(), test)
    return joined._replace(volatile=library.flag_text(test)) if joined.volatile else joined
