"""Makes `zero_grad()` leave zeros where the gradients are read."""

from __future__ import annotations

import ast

from deinplace.legacy.entries import legacy_rule
from deinplace.legacy.inference.facts import Namespace
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.nodes import own_nodes
from deinplace.legacy.rulings import Rulings
from deinplace.syntax.layout import FUNCTIONS
from deinplace.transforms.cst.arguments import Arguments


def _propose(file: OldFile) -> Rulings:
    calls = [(call, receiver) for call, receiver, _ in file.methods("zero_grad") if not (call.args or call.keywords)]
    if not calls:
        return
    near = {file.code.path, *(path for path, _ in file.family.imports(file.code.path))}
    nodes = [node for code in file.facts.codes if code.path in near for node in ast.walk(code.tree)]
    overridden = any(scope.name == "zero_grad" for scope in file.facts.scopes.values())
    readers = [
        node for node in nodes if isinstance(node, ast.Attribute) and node.attr == "grad" and _is_exposed(file, node)
    ]
    skips = any(isinstance(node, FUNCTIONS) and node.name == "forward" and _skips_layers(file, node) for node in nodes)
    for call, receiver in calls:
        owner = file.facts[receiver]
        own_method = (
            owner.ref.method("zero_grad")
            if isinstance(owner.ref, Namespace)
            else overridden and owner.kind == "unknown"
        )
        if readers and not own_method:
            yield file.rewrite(call, Arguments(("set_to_none=False",)), "left zeros, and `.grad` is read")
        elif skips and not own_method:
            says = "left zeros, so that momentum and decay moved the layers that a step does not reach"
            yield file.rewrite(call, Arguments(("set_to_none=False",)), says)


def _is_exposed(file: OldFile, grad: ast.Attribute) -> bool:
    return file.facts[grad.value].kind in ("tensor", "unknown") and isinstance(grad.ctx, ast.Load)


def _skips_layers(file: OldFile, forward: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    """Whether the arguments decide which layers run."""
    parameters = {arg.arg for arg in forward.args.args[1:]}
    for node in own_nodes(forward.body):
        match node:
            case ast.If(test=choice) | ast.Call(func=ast.Subscript(slice=choice)):
                names = {name.id for name in ast.walk(choice) if isinstance(name, ast.Name)}
                callees = (file.facts[call.func] for call in ast.walk(node) if isinstance(call, ast.Call))
                if names & parameters and any(callee.kind in ("layer", "object") for callee in callees):
                    return True
    return False


RULE = legacy_rule(
    "legacy-zero-grad",
    _propose,
    "`zero_grad()` leaves zeros where `.grad` is read, or layers run only at times",
    "Since PyTorch 2.0 it leaves None, so `p.grad.data` raises for a parameter that backward did not reach, and "
    "the optimizer skips it.",
    "net = nn.Linear(1, 1)\nnet.weight.sum().backward()\nnet.zero_grad()\nnet.weight.grad.data.add_(1)",
    *("zero_grad()", "zero_grad(set_to_none=False)"),
)
