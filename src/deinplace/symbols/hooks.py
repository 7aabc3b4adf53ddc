"""The project's forward hooks, which can hold on to the inputs and outputs of layers that never mention them."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable
from typing import NamedTuple

from deinplace.symbols.concordance import FOUND, File, words
from deinplace.symbols.definitions import FunctionNode, Module
from deinplace.symbols.surroundings import Surroundings
from deinplace.syntax.spelling import last_name
from deinplace.syntax.trees import children, statements, walk
from deinplace.syntax.words import Use
from deinplace.torchfacts import operators

_REGISTRARS = [f"register_{scope}forward_{when}hook" for scope in ("", "module_") for when in ("", "pre_")]
_READING = frozenset({"len", "print", "isinstance", "type", "float", "int", "str", "range"})
_RETURN_NOTHING = frozenset({"append", "extend", "add", "update", "print", "setattr", "__setitem__"})
_METADATA = frozenset({"shape", "dtype", "device", "ndim", "requires_grad"})
_LAYER_PATH = re.compile(r"\w+(?:\.(?:\w+|\*))*")
Parents = dict[ast.AST, ast.AST]
EVERY = "*"
SOME_CLASS = "class ?"
"""Stands for a layer of unknown class, which may be one that hooks itself."""
UNNAMED = "name ?"
"""Stands for a layer that is no plain field, and so may have any name."""


class HookedLayers(NamedTuple):
    """The layers whose tensors a hook keeps: by name, as `features.3`, `blocks.*` or `class Lazy`, or `EVERY` one."""

    inputs: frozenset[str] = frozenset()
    outputs: frozenset[str] = frozenset()
    leaves: frozenset[str] = frozenset()
    """Those whose output a hook makes need a gradient. If the layer is frozen, that output is a leaf."""


class _Hook(NamedTuple):
    keeps_inputs: bool
    keeps_output: bool
    leaves: frozenset[str]
    layers: frozenset[str]


def hooks_around(home: Module, surroundings: Surroundings) -> HookedLayers:
    """Returns what the hooks around a file keep of the layers that it calls."""
    inputs: set[str] = set()
    outputs: set[str] = set()
    leaves: set[str] = set()
    for hooks in surroundings.gathered(home, _names_a_hook, _hooks_in):
        for hook in hooks:
            inputs |= hook.layers if hook.keeps_inputs else set()
            outputs |= hook.layers if hook.keeps_output else set()
            leaves |= hook.leaves
    return HookedLayers(frozenset(inputs), frozenset(outputs), frozenset(leaves))


def _names_a_hook(file: File) -> list[str]:
    return [FOUND] if file.matches("forward_(pre_)?hook") else []


def _hooks_in(module: Module, surroundings: Surroundings) -> list[_Hook]:
    return [_hook(surroundings, module, use) for word in _REGISTRARS for use in module.uses(word)]


def _hook(surroundings: Surroundings, module: Module, use: Use) -> _Hook:
    is_pre_hook = "pre_" in last_name(use.node)
    given = [*use.call.args, *(keyword.value for keyword in use.call.keywords)][:1] if use.call else []
    bodies = [body for node in given for body in _bodies(module, use, node)]
    # A hook that runs after its layer sees what the layer has written to its input.
    is_harmless = _is_consumed if is_pre_hook else _is_measured
    keeps_inputs = not bodies or any(_keeps(body, 1, is_harmless) for body in bodies)
    keeps_output = not bodies or any(_keeps(body, 2, _is_consumed) or _replaces(body) for body in bodies)
    layer = getattr(getattr(use.node, "value", None), "attr", EVERY)
    leaves = [layer] if not is_pre_hook and any(map(_asks_for_gradient, bodies)) else []
    keeps_inputs |= is_pre_hook and keeps_output
    return _Hook(keeps_inputs, keeps_output, frozenset(leaves), _layers(surroundings, module, use))


# What a hook does


def _bodies(module: Module, use: Use, node: ast.expr) -> list[FunctionNode]:
    """Returns the functions of this file that an expression may stand for. None, if it may be another."""
    if isinstance(node, ast.Lambda):
        return [node]
    if isinstance(node, ast.Call) and last_name(node) == "partial" and node.args:
        return _bodies(module, use, node.args[0])
    named = [
        each
        for each in statements(module.code.tree.body, nested=True)
        if isinstance(each, ast.FunctionDef) and each.name == last_name(node)
    ]
    if isinstance(node, ast.Call):  # a factory
        returned = [each.value for made in named for each in statements(made.body) if isinstance(each, ast.Return)]
        found = [_bodies(module, use, value) if isinstance(value, ast.Name | ast.Lambda) else [] for value in returned]
        return [body for bodies in found for body in bodies] if all(found) else []
    if not named and isinstance(node, ast.Name) and len(values := _values(use, node.id)) == 1:
        return [] if isinstance(values[0], ast.Name) else _bodies(module, use, values[0])
    return [*named]


def _keeps(hook: FunctionNode, position: int, is_harmless: Callable[[ast.AST, Parents], bool]) -> bool:
    """Whether a hook has a use for its inputs (1) or its output (2) that is not harmless."""
    names = [parameter.arg for parameter in (*hook.args.posonlyargs, *hook.args.args)]
    names = names[names[:1] == ["self"] and len(names) > 3 :]  # a plain function may call its layer `self`
    extra = max(len(names) - 3, 0)  # bound by `partial`
    watched = {*names[position : position + extra + 1], *([hook.args.vararg.arg] if hook.args.vararg else [])}
    parents = {child: node for node in walk(hook) for child in children(node)}
    uses = (node for node in parents if isinstance(node, ast.Name) and node.id in watched)
    return not all(is_harmless(node, parents) for node in uses if isinstance(node.ctx, ast.Load))


def _is_measured(node: ast.AST, parents: Parents) -> bool:
    """Whether only an expression's form is asked for, and not its entries."""
    match parent := parents[node]:
        case ast.Subscript():
            return _is_measured(parent, parents)
        case ast.Attribute(attr=name):
            return name in (*_METADATA, "size", "dim", "numel", "nelement")
    return isinstance(parent, ast.Call) and last_name(parent) in ("len", "isinstance", "type")


def _is_consumed(node: ast.AST, parents: Parents) -> bool:
    """Whether an expression only goes into the making of a new value."""
    match parent := parents[node]:
        case ast.BinOp() | ast.Compare() | ast.FormattedValue() | ast.Expr():
            return True
        case ast.Attribute(attr=name) if name in _METADATA:
            return True
        case ast.Attribute(attr=name) | ast.Call(ast.Attribute(attr=name)) if operator := operators.method(name):
            call = parent if isinstance(parent, ast.Call) else parents[parent]
            is_method = isinstance(parent, ast.Attribute) or last_name(getattr(parent.func, "value", parent)) == "torch"
            return is_method and (operator.returns in ("fresh", "python") or _is_consumed(call, parents))
        case ast.Call(ast.Name(name)):
            return name in _READING
        case ast.Subscript() | ast.Attribute(attr="data"):
            return _is_consumed(parent, parents)
    return False


def _asks_for_gradient(hook: FunctionNode) -> bool:
    """Whether it switches on `requires_grad` of its last parameter, the output."""
    output = hook.args.args[-1].arg if hook.args.args else ""
    for node in walk(hook):
        match node:
            case ast.Call(ast.Attribute(ast.Name(name), "requires_grad_"), [] | [ast.Constant(True)], []):
                pass
            case ast.Assign([ast.Attribute(ast.Name(name), "requires_grad")], ast.Constant(True)):
                pass
            case _:
                continue
        if name == output:
            return True
    return False


def _replaces(hook: FunctionNode) -> bool:
    """Whether it may hand the layer's caller a tensor that lives on elsewhere."""
    if isinstance(hook, ast.Lambda):
        is_for_effect = isinstance(hook.body, ast.Call) and last_name(hook.body) in _RETURN_NOTHING
        return not (is_for_effect or isinstance(hook.body, ast.BinOp | ast.Constant))
    returned = (each.value for each in statements(hook.body) if isinstance(each, ast.Return) and each.value)
    return not all(isinstance(value, ast.BinOp | ast.Constant) for value in returned)


# Where a hook goes


def _layers(surroundings: Surroundings, module: Module, use: Use) -> frozenset[str]:
    receiver = getattr(use.node, "value", None)
    if "module_" in last_name(use.node) or receiver is None:
        return frozenset({EVERY})
    if isinstance(receiver, ast.Name) and len(values := _values(use, receiver.id)) == 1:
        receiver = values[0]
    match receiver:
        case ast.Attribute(attr=name):
            return frozenset({name, *_other_names(surroundings, module, name)})
        case ast.Call(ast.Attribute(attr="get_submodule"), [ast.Constant(str(name))]):
            last = name.rpartition(".")[2]
            return frozenset(
                {*_endings(name), *(_other_names(surroundings, module, last) if last.isidentifier() else ())}
            )
        case ast.Subscript(ast.Attribute(attr=name)) if name != "_modules":
            return frozenset({f"{name}.*", *_other_names(surroundings, module, name)})
        case ast.Name("self") if owners := [each for each in use.definitions if isinstance(each, ast.ClassDef)]:
            return frozenset({f"class {owners[-1].name}", SOME_CLASS})
    is_by_name = isinstance(receiver, ast.Subscript | ast.Call) or _is_filtered_by_name(use)
    callers = _callers_in_package(surroundings, module, use) if is_by_name else []
    return (
        frozenset(name for node in (*use.definitions[:1], *callers) for name in _layer_names(node))
        if callers
        else frozenset({EVERY})
    )


def _other_names(surroundings: Surroundings, module: Module, name: str) -> list[str]:
    """Returns what else an attribute may stand for. It names its layer only where that is built for it alone."""
    is_bound = False
    for _, use in surroundings.uses(module, name):
        match use.node, use.around[0]:
            case ast.Attribute(ctx=ast.Store()), parent:
                is_bound = True
                if not isinstance(getattr(parent, "value", None), ast.Call | ast.Constant):
                    return [EVERY]
            case ast.Attribute(ast.Name("self")) as node, ast.Call(function) if function is not node:
                return [EVERY]
            case ast.Attribute(ast.Name("self")), ast.List() | ast.Tuple() | ast.Assign() | ast.Return():
                return [EVERY]
    is_property = any(_defines(each, name) for each in surroundings.having(module, words, name))
    return [EVERY] if is_property else [] if is_bound else [UNNAMED]


def _defines(module: Module, name: str) -> bool:
    return any(
        isinstance(each, ast.FunctionDef) and each.name == name
        for each in statements(module.code.tree.body, nested=True)
    )


def _values(use: Use, name: str) -> list[ast.expr]:
    """Returns what the function around a use assigns to a name. A loop's variable stands for itself."""
    found = []
    for node in walk(use.definitions[-1] if use.definitions else use.around[-1]):
        if isinstance(node, ast.Assign) and any(getattr(target, "id", "") == name for target in node.targets):
            found.append(node.value)
        elif isinstance(node, ast.For | ast.comprehension):
            found += (part for part in walk(node.target) if isinstance(part, ast.Name) and part.id == name)
    return found


def _is_filtered_by_name(use: Use) -> bool:
    for loop in use.around:
        match loop:
            case ast.For(ast.Tuple([ast.Name(name), _]), source) if last_name(source).startswith("named_"):
                tests = (part for node in statements(loop.body) if isinstance(node, ast.If) for part in walk(node.test))
                return any(getattr(part, "id", "") == name for part in tests)
    return False


def _callers_in_package(surroundings: Surroundings, module: Module, use: Use) -> list[ast.AST]:
    """Returns the code that calls a package's helper for hooks, which is then judged by the names that this spells."""
    if not (use.definitions and surroundings.is_in_package(module)):
        return []
    found: list[ast.AST] = []
    helper = use.definitions[0].name
    for other in surroundings.parsed(module, words, helper, _calls):
        for call in (each for each in other.uses(helper) if each.is_called):
            caller = call.definitions[-1] if call.definitions else call.around[-1]
            names = {part.id for part in walk(caller) if isinstance(part, ast.Name)}
            found += (
                caller,
                *(node for name in names for node in other.bindings.get(name, ()) if isinstance(node, ast.Assign)),
            )
    return found


def _calls(file: File, name: str) -> bool:
    return file.matches(rf"{name}(?<!\w{name})[\s)\\]*[(#]") and any(use.is_called for use in file.uses(name))


def _layer_names(root: ast.AST) -> frozenset[str]:
    """Returns each name of a layer that some code's strings could spell."""
    texts = []
    for node in walk(root):
        if isinstance(node, ast.JoinedStr):
            texts.append(
                "".join(
                    str(getattr(part, "value", "")) if isinstance(part, ast.Constant) else "*" for part in node.values
                )
            )
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            texts.append(node.value)
    return frozenset(name for text in texts if _LAYER_PATH.fullmatch(text) for name in _endings(text))


def _endings(path: str) -> list[str]:
    *above, last = path.split(".")
    if last.isidentifier():
        return [last]
    named = [part for part in above if part.isidentifier()]
    return [f"{named[-1]}.{last}", f"{named[-1]}.?"] if named else []
