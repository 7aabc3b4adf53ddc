"""Finds what each call means: a tensor's method, a layer, a function of the project, or something unseen."""

from __future__ import annotations

import ast

from deinplace.legacy.inference import arithmetic, layers, library, tensors
from deinplace.legacy.inference.call import EvaluatedCall
from deinplace.legacy.inference.expressions import ExpressionEvaluator, path_of
from deinplace.legacy.inference.facts import Namespace
from deinplace.legacy.inference.options import OPTIONS
from deinplace.legacy.inference.values import (
    FLOAT,
    NONE,
    NOTHING,
    TEXT,
    UNKNOWN,
    OldValue,
    join,
    join_all,
    list_of,
    literal,
    tuple_of,
)
from deinplace.legacy.signs import words

_COMMON_METHODS = {*dir(list), *dir(dict), *dir(str), *dir(set), *tensors.METHOD_NAMES, "forward", "step", "apply"}
_GAVE_FLOATS_IN_PYTHON_2 = ("math.ceil", "math.floor", "builtins.round")
_RETURN_THE_MODULE = words("cuda cpu eval train float double half to type share_memory")


class Caller(ExpressionEvaluator):
    """Evaluates calls."""

    def _call(self, node: ast.Call) -> OldValue:
        callee = self.evaluate(node.func) if not isinstance(node.func, ast.Attribute) else None
        owner = self.evaluate(node.func.value) if isinstance(node.func, ast.Attribute) else UNKNOWN
        args, spread = self._positional(node.args)
        keywords = {keyword.arg: self._passed(keyword.value) for keyword in node.keywords}
        spread += [UNKNOWN] * (None in keywords)
        named = {name: value for name, value in keywords.items() if name}
        if node in self.program.kept:
            named["keepdim"] = literal(True)
        call = EvaluatedCall(node, tuple(args), named, self.facts, self.wrapped_era, tuple(spread))
        if isinstance(node.func, ast.Attribute):
            if result := self._method(node.func, owner, call):
                return result
            callee = self.env.get(path_of(node.func) or "") or self._attribute(owner, node.func)
            self.facts.note(node.func, callee)
        return self.invoke(callee or UNKNOWN, call)

    def _method(self, func: ast.Attribute, owner: OldValue, call: EvaluatedCall) -> OldValue | None:
        """Returns the result of a method that is not the project's own, or None."""
        name = func.attr
        if name == "backward":
            self._learn(call.node)
        if name == "parse_args" and not self.program.methods_named(name):
            return OPTIONS
        if name == "load_state_dict":
            self.facts.use(call.get(0), "weights")
        if name in ("get", "setdefault", "fill_"):
            self.facts.use_as_number(call.get(0))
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
            return library.text_method(name, owner, call)
        if owner.ref == library.TEXT_FILE and name in ("read", "readline", "readlines"):
            return list_of(library.LINE) if name == "readlines" else library.LINE
        if owner.kind in ("sequence", "mapping") and name not in _RETURN_THE_MODULE:
            result, changed = library.container_method(name, owner, call)
            if changed != owner:
                self.assign(func.value, changed)
            return result
        if owner.ref == "super":
            return self._inherited(name, owner.contents(), call)
        if isinstance(owner.ref, Namespace) and owner.kind in ("object", "class"):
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

    def _shows_tensor(self, name: str, owner: OldValue, call: EvaluatedCall) -> bool:
        bare = name.removesuffix("_")
        if bare != name and bare in tensors.METHOD_NAMES:
            return True
        known = owner.wrap is not None or owner.dtype is not None or call.node in self.program.paired
        if name in tensors.TENSOR_ONLY:
            return known or bool(name == "size" and call.args) or not self.program.methods_named(name)
        return name in tensors.METHOD_NAMES and (known or "dim" in call.keywords or "keepdim" in call.keywords)

    def _tensor_method(self, func: ast.Attribute, owner: OldValue, call: EvaluatedCall) -> OldValue:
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

    def changed(self, node: ast.expr, value: OldValue) -> None:
        """Records the new value of a place after an in-place method on it, or on its `.data`."""
        if isinstance(node, ast.Attribute) and node.attr == "data":
            owner = self.facts[node.value]
            node = node.value
            if owner.kind != "tensor" or (owner.rank, owner.last) == (value.rank, value.last):
                return
            value = owner._replace(rank=value.rank, last=value.last, single=value.single)
        if path_of(node):
            self.assign(node, value)

    def _module_method(self, name: str, owner: OldValue, call: EvaluatedCall) -> OldValue | None:
        if name == "parameters":
            return list_of(layers.PARAMETER)
        if name == "named_parameters":
            return list_of(tuple_of((TEXT, layers.PARAMETER)))
        return owner if name in _RETURN_THE_MODULE else None

    def _object_method(self, name: str, owner: OldValue, cls: Namespace, call: EvaluatedCall) -> OldValue | None:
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

    def _one_of(self, methods: list[Namespace], call: EvaluatedCall) -> OldValue:
        """Calls each method that the call may mean."""
        results = []
        for method in methods:
            receiver = None if "staticmethod" in method.decorators else OldValue("object", ref=method.parent)
            results.append(self._run(method, receiver, call))
        return join_all(results)

    def _inherited(self, name: str, receiver: OldValue, call: EvaluatedCall) -> OldValue:
        for base in self.scope.parent.ancestors()[1:] if self.scope.parent else ():
            if method := base.method(name):
                return self._run(method, receiver, call)
        return library.unseen(call)

    def _autograd_call(self, cls: Namespace, call: EvaluatedCall) -> OldValue:
        if forward := cls.method("forward"):
            inputs = (
                a._replace(wrap="data", grad=False, volatile="") if a.kind in ("tensor", "unknown") else a
                for a in call.args
            )
            static = "staticmethod" in forward.decorators
            inputs = (a._replace(kind="tensor") if a.kind == "unknown" and not static else a for a in inputs)
            result = self._run(forward, OldValue("object", ref=cls), call.with_args(*inputs))
            lineage = arithmetic.derived(*call.everything)
            if result.kind == "tensor":
                return result._replace(wrap="variable", grad=True, volatile=lineage.volatile, marks=frozenset())
        return library.unseen(call)

    def invoke(self, callee: OldValue, call: EvaluatedCall) -> OldValue:
        if callee.kind in ("layer", "unknown"):
            for origin in callee.marks:
                self.facts.layer_inputs[origin].add(call.get(0).rank)
        if callee.kind == "nothing":
            return NOTHING
        if isinstance(scope := callee.ref, Namespace):
            if callee.kind == "function":
                return self._run(scope, callee.element, call)
            if callee.kind == "class":
                instance = OldValue("object", ref=scope)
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
            return OldValue("external", ref="super", element=first)
        if callee.kind == "external":
            if callee.ref in ("torch.autograd.backward", "torch.autograd.grad"):
                self._learn(call.node)
            result = library.external(str(callee.ref), call)
            return FLOAT if self.floors_quotients and callee.ref in _GAVE_FLOATS_IN_PYTHON_2 else result
        return library.unseen(call)

    def _run(self, function: Namespace, receiver: OldValue | None, call: EvaluatedCall) -> OldValue:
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
