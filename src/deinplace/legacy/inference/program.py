"""Runs a group of connected files on abstract values until what they store settles.

A function is interpreted once for each distinct set of arguments that reaches it, and with unknown
arguments only if nothing visible calls it, or if it is handed to other code.
"""

from __future__ import annotations

import ast
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from deinplace.legacy.family import OLD_ERAS, Family
from deinplace.legacy.inference.call import EvaluatedCall
from deinplace.legacy.inference.evidence import (
    Function,
    bindings,
    calls_giving_pairs,
    losses,
    parameters,
    plain_operands,
    shown_values,
)
from deinplace.legacy.inference.facts import InferredFacts, Namespace
from deinplace.legacy.inference.library import flag_text
from deinplace.legacy.inference.options import option_values
from deinplace.legacy.inference.values import (
    ALWAYS,
    INHERITED,
    NOTHING,
    SOMETIMES,
    TENSOR,
    UNKNOWN,
    OldValue,
    flags_of,
    join,
    join_all,
    list_of,
    literal,
    tuple_of,
    volatility,
    with_volatility,
)
from deinplace.syntax.names import WORD, Names
from deinplace.syntax.trees import SCOPES, statements

# In the first passes an attribute that nothing has stored yet holds no value, rather than any.
_HOPEFUL_PASSES = 2
_MOST_PASSES = 8
_MOST_CONTEXTS = 16
_DEEPEST_CALL = 12


class CallResult(NamedTuple):
    """What a function returns, and whether it runs a backward pass or keeps a graph for one."""

    result: OldValue
    learns: bool


Runner = Callable[["ProjectInference", Namespace, dict[str, OldValue]], CallResult]


class ProjectInference:
    """Holds what the files store and what their functions return, and runs them until that settles."""

    def __init__(self, family: Family, paths: list[Path], run: Runner) -> None:
        """`run` interprets the body of a module or a function."""
        self._run_body = run
        self.family = family
        self.facts = InferredFacts()
        self.modules: dict[Path, Namespace] = {}
        self.hopeful = True
        self.stars: dict[Namespace, list[Namespace]] = {}
        self.paired: set[ast.AST] = set()
        self.kept: set[ast.AST] = set()
        """The reductions that get `keepdim=True`."""
        self._mentions: set[str] = set()
        for path in paths:
            if code := family.code(path):
                if family.era(path) in OLD_ERAS:
                    self.facts.codes.append(code)
                    self.modules[path] = self._scope(code.tree, path, None)
                    self.paired.update(calls_giving_pairs(code))
                    if family.before_broadcasting(path):
                        self.kept.update(each.call for each in family.reductions(path) if not each.is_shared)
                    self._mentions |= {getattr(n, "id", "") or getattr(n, "attr", "") for n in ast.walk(code.tree)}
                else:
                    self.facts.foreign_words.update(WORD.findall(code.text))
        self.options = option_values(self.facts.codes)
        self._functions = [scope for scope in self.facts.scopes.values() if isinstance(scope.node, Function)]
        self._methods: dict[str, list[Namespace]] = {}
        for scope in self._functions:
            if scope.parent and isinstance(scope.parent.node, ast.ClassDef):
                self._methods.setdefault(scope.name, []).append(scope)
        names = {code.path: Names(code) for code in self.facts.codes}
        for scope in self._functions:
            assert isinstance(scope.node, Function)
            scope.shown = shown_values(scope.node, names[scope.path], self._methods.keys() - {"backward"})
            scope.losses = losses(scope.node)
            if family.era(scope.path) == "0.3" and "Variable" not in self._text(scope.path):
                scope.plain = plain_operands(scope.node, names[scope.path])
        self._stored: dict[tuple[Namespace, str], OldValue] = {}
        self._earlier: dict[tuple[Namespace, tuple[OldValue, ...]], CallResult] = {}
        self._outcomes: dict[tuple[Namespace, tuple[OldValue, ...]], CallResult] = {}
        self._contexts: Counter[Namespace] = Counter()
        self._loaded: set[Namespace] = set()
        self._escaped: dict[Namespace, None] = {}
        self._depth = 0

    def _scope(self, node: ast.Module | ast.ClassDef | Function, path: Path, parent: Namespace | None) -> Namespace:
        scope = self.facts.scopes[node] = Namespace(node, path, parent, frozenset(bindings(node)))
        scope.children = [self._scope(n, path, scope) for n in statements(node.body) if isinstance(n, SCOPES)]
        return scope

    def settle(self) -> InferredFacts:
        for number in range(_MOST_PASSES):
            self.hopeful = number < _HOPEFUL_PASSES
            before = dict(self._stored)
            self._run_everything()
            if not self.hopeful and self._stored == before:
                break
        return self.facts

    def _run_everything(self) -> None:
        self.facts = self.facts.restarted()
        self._earlier, self._outcomes = self._outcomes, {}
        self._contexts.clear()
        self._loaded.clear()
        self._escaped = dict.fromkeys(f for f in self._functions if self._called_from_outside(f))
        for module in self.modules.values():
            self.load(module)
        for function in sorted(self._functions, key=lambda f: (self._turn(f), -getattr(f.node, "lineno", 0))):
            if not self._contexts[function]:
                self._enter(function)
        entered: set[Namespace] = set()
        while pending := [function for function in self._escaped if function not in entered]:
            entered.update(pending)
            for function in pending:
                self._enter(function)

    def _called_from_outside(self, function: Namespace) -> bool:
        owner = function.parent if function.name in ("__init__", "forward", "__call__") else function
        return owner is not None and owner.name in self.facts.foreign_words

    def _turn(self, function: Namespace) -> int:
        """Returns a function's place in the order. Those that nothing names go first, and so reach their callees."""
        if function.name == "__init__":
            return 3 if function.parent and function.parent.name in self._mentions else 0
        if function.name in ("forward", "__call__"):
            return 4 if function.parent and function.parent.name in self._mentions else 2
        return 5 if function.name in self._mentions else 1

    def _enter(self, function: Namespace) -> None:
        self._contexts[function] = min(self._contexts[function], _MOST_CONTEXTS - 1)
        self._run(function, self._unknown_arguments(function))

    def _unknown_arguments(self, function: Namespace) -> dict[str, OldValue]:
        assert isinstance(function.node, Function)
        names = [argument.arg for argument in parameters(function.node)]
        owner, decorators = function.parent, function.decorators
        if not (names and owner and isinstance(owner.node, ast.ClassDef)):
            return dict.fromkeys(names, UNKNOWN)
        given = UNKNOWN
        static = "staticmethod" in decorators
        # Autograd unwrapped the Variables, except for a static `backward`.
        if owner.is_autograd_function and function.name in (("forward",) if static else ("forward", "backward")):
            given = (UNKNOWN if static else TENSOR)._replace(wrap="data", grad=False)
        arguments = dict.fromkeys(names, given)
        if spread := function.node.args.vararg:
            arguments[spread.arg] = list_of(given)
        if not static:
            arguments[names[0]] = OldValue("class" if "classmethod" in decorators else "object", ref=owner)
        elif owner.is_autograd_function:
            arguments[names[0]] = OldValue("object", ref=owner)
        return arguments

    def load(self, module: Namespace) -> None:
        if module not in self._loaded:
            self._loaded.add(module)
            self._interpret(module, {})

    def escape(self, value: OldValue) -> None:
        for leaf in value.leaves():
            if leaf.kind == "function" and isinstance(leaf.ref, Namespace):
                self._escaped[leaf.ref] = None

    def uses_torch(self, path: Path) -> bool:
        """Whether a file's text suggests tensors. Those of a helper without the import are shown by its callers."""
        return any(sign in self._text(path) for sign in ("torch", "import *", ".backward("))

    def _text(self, path: Path) -> str:
        code = self.family.code(path)
        return code.text if code else ""

    def methods_named(self, name: str) -> list[Namespace]:
        return self._methods.get(name, [])

    def store(self, scope: Namespace, name: str, value: OldValue) -> None:
        """Remembers a global, a closure's variable or an attribute. A local flag means nothing there."""
        value = with_volatility(value, dict.fromkeys(flags_of([value]) - {ALWAYS}, SOMETIMES))
        self._stored[scope, name] = join(self._stored.get((scope, name), NOTHING), value)

    def stored(self, scopes: Iterable[Namespace], name: str) -> OldValue:
        return join_all(self._stored.get((scope, name), NOTHING) for scope in scopes)

    def member(self, module: Namespace, name: str) -> OldValue:
        """Returns a global of a module, or `NOTHING`."""
        self.load(module)
        sources = [module]
        for source in sources:
            if name in source.bound:
                return self.stored([source], name)
            sources += [other for other in self.stars.get(source, ()) if other not in sources]
        return NOTHING

    def imported(self, importer: Path, dotted: str) -> OldValue:
        """Returns what a dotted name means to a file: a module, one of its globals, or something outside."""
        parent, _, name = dotted.rpartition(".")
        parent += "." if dotted.startswith(".") and not parent.strip(".") else ""
        home = self.family.resolve(importer, parent) if parent else None
        if home in self.modules and (value := self.member(self.modules[home], name)).kind != "nothing":
            return value
        if path := self.family.resolve(importer, dotted):
            return OldValue("module", ref=self.modules[path], constant=dotted) if path in self.modules else UNKNOWN
        if home:
            return NOTHING if self.hopeful and home in self.modules else UNKNOWN
        return OldValue("external", ref=dotted)

    def call(self, function: Namespace, receiver: OldValue | None, call: EvaluatedCall) -> CallResult:
        assert isinstance(function.node, Function)
        arguments, nodes = _bind(function.node, receiver, call)
        flags = flags_of(arguments.values())
        inward = dict.fromkeys(flags - {SOMETIMES}, INHERITED)
        arguments = {name: with_volatility(value, inward) for name, value in arguments.items()}
        result, learns = self._run(function, arguments)
        outward = {flag: _seen_from_caller(flag, nodes) for flag in flags_of([result]) - {ALWAYS, SOMETIMES}}
        outward[INHERITED] = volatility(OldValue(volatile=flag) for flag in flags)
        return CallResult(with_volatility(result, outward), learns)

    def _run(self, function: Namespace, arguments: dict[str, OldValue]) -> CallResult:
        key = function, tuple(arguments.values())
        if key not in self._outcomes and (self._contexts[function] >= _MOST_CONTEXTS or self._depth >= _DEEPEST_CALL):
            for value in arguments.values():
                self.facts.use(value, "written")
            self._escaped[function] = None
            return CallResult(UNKNOWN._replace(volatile=SOMETIMES if flags_of(arguments.values()) else ""), True)
        if key not in self._outcomes:
            self._contexts[function] += 1
            self._outcomes[key] = self._earlier.get(key, CallResult(NOTHING, False))  # what a recursive call sees
            self._outcomes[key] = self._interpret(function, arguments)
        return self._outcomes[key]

    def _interpret(self, scope: Namespace, arguments: dict[str, OldValue]) -> CallResult:
        self._depth += 1
        try:
            return self._run_body(self, scope, arguments)
        except RecursionError:
            for node in ast.walk(scope.node):
                self.facts.note(node, UNKNOWN)
            return CallResult(UNKNOWN, True)
        finally:
            self._depth -= 1


def _bind(
    function: Function, receiver: OldValue | None, call: EvaluatedCall
) -> tuple[dict[str, OldValue], dict[str, ast.expr]]:
    """Returns each parameter's value, and the caller's expression for it."""
    spec = function.args
    positional = [argument.arg for argument in (*spec.posonlyargs, *spec.args)]
    defaults = dict(zip(reversed(positional), reversed(spec.defaults), strict=False))
    defaults |= {arg.arg: default for arg, default in zip(spec.kwonlyargs, spec.kw_defaults, strict=True) if default}
    passed = call.args if receiver is None else (receiver, *call.args)
    given = call.keywords | dict(zip(positional, passed, strict=False))
    if spec.vararg and not call.spread:
        given[spec.vararg.arg] = tuple_of(passed[len(positional) :])
    for name, default in defaults.items():
        if isinstance(default, ast.Constant) and not call.spread:
            given.setdefault(name, literal(default.value))
    nodes = {} if call.spread else dict(defaults)
    if isinstance(call.node, ast.Call) and not call.spread:
        nodes |= dict(zip(positional[receiver is not None :], call.node.args, strict=False))
        nodes |= {keyword.arg: keyword.value for keyword in call.node.keywords if keyword.arg}
        if receiver is not None and positional and isinstance(call.node.func, ast.Attribute):
            nodes[positional[0]] = call.node.func.value
    return {argument.arg: given.get(argument.arg, UNKNOWN) for argument in parameters(function)}, nodes


def _seen_from_caller(flag: str, arguments: dict[str, ast.expr]) -> str:
    """Returns a callee's flag with the caller's arguments in place of its parameters."""

    class Substitute(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return arguments[node.id]

    try:
        return flag if flag == INHERITED else flag_text(Substitute().visit(ast.parse(flag, mode="eval").body))
    except KeyError:
        return SOMETIMES
