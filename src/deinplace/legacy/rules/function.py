"""`Function` subclasses that were instantiated, which raises since 1.5: `Op(k)(x)` becomes `Op.apply(x, k)`.

The class and its callers may be in different files. Each file reaches the same verdict from the
same facts, and makes its own part of the change.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, starmap

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.inference.facts import InferredFacts, Namespace
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.nodes import escaped, is_spread, own_nodes
from deinplace.legacy.patterns.removal import dropped
from deinplace.legacy.rulings import Ruling, Rulings
from deinplace.records.places import Span
from deinplace.syntax.names import WORD
from deinplace.transforms.cst.decorate import Decorate
from deinplace.transforms.cst.merge_constructor import MergeConstructor
from deinplace.transforms.cst.replace import Replace
from deinplace.transforms.cst.return_nones import ReturnNones
from deinplace.transforms.cst.template import Template
from deinplace.transforms.editing.changes import by_lines
from deinplace.transforms.editing.edits import Change

_CURE = "make `forward` and `backward` static, pass the settings to `forward`, and call `apply`"


@dataclass(frozen=True)
class FunctionParts:
    """The methods of an old `Function`."""

    constructor: ast.FunctionDef | None
    forward: ast.FunctionDef
    backward: ast.FunctionDef | None

    @property
    def settings(self) -> list[str]:
        return [arg.arg for arg in self.constructor.args.args[1:]] if self.constructor else []

    @property
    def inputs(self) -> list[str]:
        return [arg.arg for arg in self.forward.args.args[1:]]

    @property
    def defaults(self) -> dict[str, ast.expr]:
        defaults = self.constructor.args.defaults if self.constructor else []
        return dict(zip(reversed(self.settings), reversed(defaults), strict=False))

    @property
    def setup(self) -> list[ast.stmt]:
        """What the constructor does, beside calling its base's."""
        body = self.constructor.body if self.constructor else []
        return [
            s
            for s in body
            if not (
                isinstance(s, ast.Pass)
                or (isinstance(s, ast.Expr) and (isinstance(s.value, ast.Constant) or ".__init__(" in ast.unparse(s)))
            )
        ]


def _propose(file: OldFile) -> Rulings:
    for scope in file.facts.scopes.values():
        forward = scope.method("forward") if isinstance(scope.node, ast.ClassDef) else None
        if not (forward and scope.is_autograd_function) or forward.decorators or _takes_context(forward):
            continue
        here = scope.path == file.code.path
        calls = [call for call in file.each(ast.Call) if _builds(file.facts, call, scope)]
        if not (here or calls):
            continue
        if _is_only_called_directly(file.facts, scope):
            continue
        plan = _plan(file, scope)
        for call in calls:
            if isinstance(plan, FunctionParts):
                yield from _call_site(file, call, plan)
        if here and isinstance(scope.node, ast.ClassDef):
            message = f"`{scope.name}` is a `Function` with instance methods"
            if isinstance(plan, FunctionParts):
                yield Ruling(scope.node, message, raises=True, changes=tuple(_definition(file, plan)))
            else:
                yield Ruling(scope.node, message, f"{plan}: {_CURE}", raises=True)


def _takes_context(forward: Namespace) -> bool:
    """Whether `forward` is already written as static, which works without the decorator."""
    return isinstance(forward.node, ast.FunctionDef) and [arg.arg for arg in forward.node.args.args[:1]] == ["ctx"]


def _is_only_called_directly(facts: InferredFacts, scope: Namespace) -> bool:
    """Whether each instance is made for `Op().forward(x)`, which is a plain call and still works."""
    nodes = [node for code in facts.codes if scope.name in code.text for node in ast.walk(code.tree)]
    instances = {node for node in nodes if isinstance(node, ast.Call) and _builds(facts, node, scope)}
    owners = {node.value for node in nodes if isinstance(node, ast.Attribute) and node.attr == "forward"}
    return bool(instances) and instances <= owners


def _builds(facts: InferredFacts, call: ast.Call, scope: Namespace) -> bool:
    return facts[call.func].kind == "class" and facts[call.func].ref is scope


def _plan(file: OldFile, scope: Namespace) -> FunctionParts | str:
    """Returns the parts to convert, or why they cannot be."""
    methods = {child.name: child.node for child in scope.children if isinstance(child.node, ast.FunctionDef)}
    if "forward" not in methods or len(scope.ancestors()) > 1 or scope.subclasses:
        return "it shares its methods with another class"
    if any(child.name not in ("__init__", "forward", "backward") and not child.decorators for child in scope.children):
        return "it has other instance methods"
    plan = FunctionParts(methods.get("__init__"), methods["forward"], methods.get("backward"))
    if scope.name in file.facts.foreign_words:
        return "a file that is not being migrated uses it"
    return (
        _signature_obstacle(plan) or _body_obstacle(file, scope, plan) or _use_obstacle(file.facts, scope, plan) or plan
    )


def _signature_obstacle(plan: FunctionParts) -> str | None:
    specs = [method.args for method in (plan.constructor, plan.forward) if method]
    if any(not spec.args for spec in specs) or any(spec.kwarg or spec.kwonlyargs for spec in specs):
        return "it takes any keywords"
    if plan.constructor and (
        plan.constructor.args.vararg or (plan.settings and (specs[1].vararg or specs[1].defaults))
    ):
        return "its number of arguments varies"
    setup_names = {node.id for node in own_nodes(plan.setup) if isinstance(node, ast.Name)}
    brought = {
        *plan.settings,
        *(n.id for n in own_nodes(plan.setup) if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)),
    }
    names = [node for node in ast.walk(plan.forward) if isinstance(node, ast.Name)]
    assigned = {node.id for node in names if isinstance(node.ctx, ast.Store)}
    own = {specs[0].args[0].arg, *brought}
    if brought & ({node.id for node in names} - assigned | {*plan.inputs}) or (setup_names - own) & (
        assigned | {*plan.inputs}
    ):
        return "its constructor and `forward` use one name for two things"
    return None


def _stored_attributes(method: ast.FunctionDef | None) -> set[str]:
    """Returns the attributes of the instance that a method sets, or changes in place."""
    if not method:
        return set()
    pattern = rf"\b{method.args.args[0].arg}\.(\w+)(?:(?:\[.*\])? [-+*/]?= |\.(?:\w+_|append|pop|update)\()"
    return set(re.findall(pattern, ast.unparse(method)))


def _body_obstacle(file: OldFile, scope: Namespace, plan: FunctionParts) -> str | None:
    placeholders = {
        target.attr
        for statement in plan.setup
        if isinstance(statement, ast.Assign)
        and isinstance(statement.value, ast.Constant)
        and statement.value.value is None
        for target in statement.targets
        if isinstance(target, ast.Attribute)
    }
    lasting = _stored_attributes(plan.constructor) & (
        _stored_attributes(plan.forward) | _stored_attributes(plan.backward)
    )
    tested = {name for name in placeholders if re.search(rf"\.{name} is (not )?None", ast.unparse(plan.forward))}
    if (lasting - placeholders or lasting & tested) and _is_kept(file.facts, scope):
        return "an instance keeps state between calls"
    if any(
        isinstance(node, ast.Call)
        and re.search(r"\b_ext\b|\b_backend\b", str(file.facts[node.func].ref) + ast.unparse(node.func))
        for node in ast.walk(scope.node)
    ):
        return "it calls a C extension"
    code = file.family.code(scope.path)
    if code is None or any(
        method and code.indent(method.body[0]) is None for method in (plan.constructor, plan.forward)
    ):
        return "a method is written on one line"
    return None


def _is_kept(facts: InferredFacts, scope: Namespace) -> bool:
    """Whether an instance is ever given a name outside its own methods."""
    inside = set(ast.walk(scope.node))
    return any(
        value.kind == "object" and value.ref is scope and not isinstance(node, ast.Call) and node not in inside
        for node, value in facts.values.items()
    ) or not any(
        value.kind == "object" and value.ref is scope and node not in inside for node, value in facts.values.items()
    )


def _use_obstacle(facts: InferredFacts, scope: Namespace, plan: FunctionParts) -> str | None:
    inside = set(ast.walk(scope.node))
    for parent in (node for code in facts.codes if scope.name in code.text for node in ast.walk(code.tree)):
        if isinstance(parent, ast.Call) and _builds(facts, parent, scope) and _settings(parent, plan) is None:
            return "a caller's arguments cannot be matched to its settings"
        for child in ast.iter_child_nodes(parent) if parent not in inside else ():
            called = isinstance(parent, ast.Call) and parent.func is child
            if facts[child].ref is not scope or called:
                continue
            if facts[child].kind == "class" and not isinstance(parent, ast.Assign):
                return "the class is handed to other code"
            if facts[child].kind == "object" and not isinstance(parent, ast.Assign | ast.Return):
                return "an instance is used for more than calling it"
    return None


def _settings(call: ast.Call, plan: FunctionParts, place: str = "") -> list[str] | None:
    """Returns a template for each of the constructor's arguments, with defaults filled in."""
    if is_spread(call) or len(call.args) > len(plan.settings):
        return None
    given = {name: f"{{{place}args[{position}]}}" for position, name in enumerate(plan.settings[: len(call.args)])}
    given |= {keyword.arg or "": f"{{{place}kw[{keyword.arg}]}}" for keyword in call.keywords}
    for name, default in reversed(plan.defaults.items()):
        earlier = plan.settings[: plan.settings.index(name)]
        if given.keys() >= set(earlier) and not any(isinstance(node, ast.Name) for node in ast.walk(default)):
            given.setdefault(name, escaped(ast.unparse(default)))
    # A default that names something may not be in the caller's reach, so a last one is left to `forward`.
    passed = plan.settings[: len(given)]
    complete = given.keys() == set(passed) and plan.defaults.keys() >= set(plan.settings[len(given) :])
    return [given[name] for name in passed] if complete else None


def _call_site(file: OldFile, call: ast.Call, plan: FunctionParts) -> Rulings:
    parent, says = file.parents[call], "instantiates a `Function`"
    if isinstance(parent, ast.Call) and parent.func is call:
        inputs = [
            f"*{{args[{at}]}}" if isinstance(arg, ast.Starred) else f"{{args[{at}]}}"
            for at, arg in enumerate(parent.args)
        ]
        arguments = ", ".join([*inputs, *(_settings(call, plan, "func.") or ())])
        yield file.rewrite(parent, f"{{func.func}}.apply({arguments})", says, raises=True)
    elif not plan.settings:
        yield file.rewrite(call, "{func}.apply", says, raises=True)
    else:
        # Defaults bind the settings now, as the constructor did.
        values = dict(zip(plan.settings, _settings(call, plan) or (), strict=False))
        parameters = ", ".join([*plan.inputs, *(f"{name}={value}" for name, value in values.items())])
        template = f"lambda {parameters}: {{func}}.apply({', '.join([*plan.inputs, *values])})"
        yield file.rewrite(call, template, says, raises=True)


def _definition(file: OldFile, plan: FunctionParts) -> Iterator[Change]:
    methods = [method for method in (plan.constructor, plan.forward, plan.backward) if method]
    free = not any("ctx" in WORD.findall(file.text(method)) for method in methods)
    context = "ctx" if free else plan.forward.args.args[0].arg
    for method in methods:
        yield from _renames(file, method, context)
        if method is not plan.constructor and "staticmethod" not in map(ast.unparse, method.decorator_list):
            yield by_lines(file, method, method, Decorate("staticmethod"))
    if plan.constructor:
        yield from _merged_constructor(file, plan, plan.constructor)
    if plan.backward and plan.settings:
        yield from _more_gradients(file, plan, plan.backward)


def _renames(file: OldFile, method: ast.FunctionDef, context: str) -> Iterator[Change]:
    old = method.args.args[0].arg
    for node in ast.walk(method) if old != context else ():
        if isinstance(node, ast.Name | ast.arg) and getattr(node, "id", getattr(node, "arg", "")) == old:
            start = file.code.start(node)
            yield Change(Span(start, start + len(old)), Template(context))


def _merged_constructor(file: OldFile, plan: FunctionParts, constructor: ast.FunctionDef) -> Iterator[Change]:
    """Yields the changes that move the constructor into `forward`, without its docstring and the call of its base's."""
    setup = plan.setup
    for statement in constructor.body:
        if statement not in setup:
            is_inside = setup and setup[0].lineno <= statement.lineno <= setup[-1].lineno
            yield dropped(file, statement) if is_inside else Change(file.code.span(statement), Replace(("pass",)))
    code, forward = file.code, plan.forward
    first, last = sorted((constructor, forward), key=code.start)
    opening = forward.body[ast.get_docstring(forward) is not None and len(forward.body) > 1]
    cuts = code.above(forward), code.end(forward.args.args[-1]), code.above(opening), file.lines_of(forward).end
    region = Span(code.above(first), file.lines_of(last).end)
    yield Change(region, MergeConstructor(), keeps=tuple(starmap(Span, pairwise(cuts))))


def _more_gradients(file: OldFile, plan: FunctionParts, backward: ast.FunctionDef) -> Iterator[Change]:
    """Yields the changes that return a `None` for each setting."""
    code = file.code
    for node in own_nodes(backward.body):
        if isinstance(node, ast.Return) and (value := node.value):
            listed = isinstance(value, ast.Tuple) and value.elts and code.end(value.elts[-1]) == code.end(node)
            single = len(plan.inputs) == 1 and file.facts[value].kind != "sequence"
            transformer = ReturnNones(len(plan.settings), unpack=not (listed or single))
            yield Change(
                code.span(node), transformer, keeps=(Span(code.start(node), code.start(value)), code.span(value))
            )


RULE = legacy_rule(
    "legacy-function",
    _propose,
    "A `Function` with instance methods becomes static",
    "Calling an instance raises since PyTorch 1.5. The constructor joins `forward`, and each of its arguments "
    "gets a `None` gradient.",
    "class Scale(torch.autograd.Function):\n"
    "    def __init__(self, k):\n        self.k = k\n\n"
    "    def forward(self, x):\n        return x * self.k\n\n"
    "    def backward(self, grad):\n        return grad * self.k\n\n\n"
    "y = Scale(2)(torch.ones(1))",
    *("def __init__(self, k):", "@staticmethod\n    def forward(self, x, k):"),
    *("\n    def forward(self, x):\n", ""),
    *("def backward", "@staticmethod\n    def backward"),
    *("grad * self.k", "grad * self.k, None"),
    *("Scale(2)(torch.ones(1))", "Scale.apply(torch.ones(1), 2)"),
    *("self", "ctx"),
)
