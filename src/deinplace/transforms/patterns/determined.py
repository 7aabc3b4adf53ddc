"""Whether one run shows the shape that a value has in every run.

A store broadcasts its value, and a list or a scatter does not. A run can only show that the shapes agreed in that run.
So a value is taken as it is only if one chain of torch's operations makes it, whatever the data and the settings.
"""

from __future__ import annotations

import ast
from collections.abc import Iterator

from deinplace.analysis.facts import Kind
from deinplace.symbols.bindings import bindings_in
from deinplace.syntax.layout import FUNCTIONS, LOOPS
from deinplace.syntax.spelling import is_self, last_name, names_in
from deinplace.syntax.trees import statements, walk
from deinplace.torchfacts import operators
from deinplace.torchfacts.writes import RESHAPING
from deinplace.transforms.editing.sites import Subject

_RANK_BY_SIZES = frozenset({"squeeze", "cov", "corrcoef", *RESHAPING})
_SET_AXES = frozenset(
    {None, "dim", "dims", "axis", "keepdim", "keepdims", "reduction", "reduce", "start_dim", "end_dim"}
)
_REDUCTIONS = frozenset(
    {
        "sum",
        "mean",
        "prod",
        "norm",
        "std",
        "var",
        "amax",
        "amin",
        "logsumexp",
        "median",
        "any",
        "all",
        "argmax",
        "argmin",
    }
)
_PLAIN_BUILTINS = frozenset({"len", "int", "float", "abs", "range", "enumerate", "zip", "reversed", "tuple", "list"})
_CHOOSING = (ast.IfExp, ast.BoolOp, ast.ListComp, ast.GeneratorExp, ast.NamedExpr, ast.Lambda)


class _Undetermined(Exception):
    pass


def is_determined(subject: Subject, value: ast.expr) -> bool:
    chain = [value]
    try:
        for node in chain:
            chain += [each for each in dict.fromkeys(_sources(subject, node)) if each not in chain]
    except _Undetermined:
        return False
    return not subject.value(value).is_sized_by_data


def _sources(subject: Subject, node: ast.expr) -> Iterator[ast.expr]:
    """Yields the expressions that a tensor has its shape from."""
    value = subject.value(node)
    if value.is_only(Kind.PLAIN):
        return
    if isinstance(node, _CHOOSING):
        raise _Undetermined
    if isinstance(node, ast.Attribute) and _is_set_again(subject, node):
        raise _Undetermined
    if isinstance(node, ast.Name):
        if value.may_be(Kind.LIST | Kind.OTHER_OBJECT) and _is_changed(subject, node):
            raise _Undetermined
        yield from _givers(subject, node.id, subject.whole.statement_of(node))
    elif isinstance(node, ast.Call):
        yield from (*_results(subject, node), *node.args, *(keyword.value for keyword in node.keywords))
    else:
        yield from (child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr))


def _class_around(subject: Subject, node: ast.AST) -> ast.ClassDef | None:
    return next((each for each in subject.whole.ancestors(node) if isinstance(each, ast.ClassDef)), None)


def _is_set_again(subject: Subject, field: ast.Attribute) -> bool:
    """Whether an attribute has any other value than the one that a constructor gives it."""
    nodes = ((use.node, use.definitions) for use in subject.module.uses(field.attr))
    owner = _class_around(subject, field)
    stores = [around for node, around in nodes if isinstance(getattr(node, "ctx", None), ast.Store)]
    own = [around for around in stores if owner in around or not is_self(field.value)]
    return len(own) > 1 or any([each.name for each in around[-1:]] != ["__init__"] for around in own)


def _is_changed(subject: Subject, container: ast.Name) -> bool:
    scope = subject.whole.scope_of(container)
    uses = subject.module.uses(container.id)
    return any(use.changes_container and scope in use.around for use in uses)


def _givers(subject: Subject, name: str, reader: ast.AST) -> Iterator[ast.expr]:
    """Yields what a variable holds at a statement: its latest value, and in a loop that of the step before."""
    layout = subject.whole
    while not isinstance(reader, (*FUNCTIONS, ast.Module)):
        outer = layout.parents[reader]
        if isinstance(reader, ast.stmt):
            block = layout.block_of(reader)
            if latest := _last_binding(name, block[: block.index(reader)]):
                yield from _given_by(subject, name, latest)
                return
        if isinstance(outer, ast.For) and name in names_in(outer.target):
            yield outer.iter
            return
        if isinstance(outer, LOOPS) and (carried := _last_binding(name, outer.body)):
            if any(isinstance(each, ast.Continue) for each in statements(outer.body)):
                raise _Undetermined
            yield from _given_by(subject, name, carried, is_carried=True)
        elif hasattr(outer, "finalbody") and name in names_in(outer, ast.Store):
            raise _Undetermined
        reader = outer


def _last_binding(name: str, block: list[ast.stmt]) -> ast.stmt | None:
    return next((each for each in reversed(block) if name in names_in(each, ast.Store)), None)


def _given_by(subject: Subject, name: str, statement: ast.stmt, *, is_carried: bool = False) -> Iterator[ast.expr]:
    if isinstance(statement, ast.With) and (inner := _last_binding(name, statement.body)):
        yield from _given_by(subject, name, inner, is_carried=is_carried)
    elif isinstance(statement, ast.Assign | ast.AnnAssign) and statement.value:
        yield statement.value
    elif isinstance(statement, ast.AugAssign):
        yield from () if is_carried else _givers(subject, name, statement)
    else:
        raise _Undetermined


def _results(subject: Subject, call: ast.Call) -> Iterator[ast.expr]:
    """Yields a method's tensor, or what a function of the file returns."""
    callee, name = call.func, last_name(call)
    if name in _RANK_BY_SIZES or _has_chosen_axes(subject, call):
        raise _Undetermined
    if dotted := subject.names.dotted(callee):
        if not (operators.function(dotted) or dotted.startswith("math.") or name == "Variable"):
            raise _Undetermined
    elif isinstance(callee, ast.Name):
        definitions = subject.module.bindings.get(name, [])
        if definitions or name not in _PLAIN_BUILTINS:
            yield from _returned(definitions)
    elif isinstance(callee, ast.Attribute) and is_self(callee.value):
        yield from _of_member(subject, callee)
    elif isinstance(callee, ast.Attribute) and operators.method(name):
        yield callee.value
    else:
        raise _Undetermined


def _has_chosen_axes(subject: Subject, call: ast.Call) -> bool:
    """Whether a variable says which axes an operator or a layer reduces."""
    dotted = subject.names.dotted(call.func)
    operator = operators.function(dotted) or operators.layer(dotted) if dotted else operators.method(last_name(call))
    names = operator.parameters[dotted is None :] if operator else ()
    given = [*zip(names, call.args, strict=False), *((each.arg, each.value) for each in call.keywords)]
    is_reduction = operator is not None and operator.name in _REDUCTIONS
    options = [
        *(value for name, value in given if name in _SET_AXES),
        *(call.args[bool(dotted) :] if is_reduction else ()),
    ]
    return any(map(names_in, options))


def _of_member(subject: Subject, member: ast.Attribute) -> Iterator[ast.expr]:
    """Yields what a method returns, or the `forward` of a layer that is not one of torch's."""
    owner = _class_around(subject, member)
    nodes = list(statements(owner.body if owner else (), nested=True))
    built = [value for node in nodes for target, value, _ in bindings_in(node) if last_name(target) == member.attr]
    if not built:
        yield from _returned([node for node in nodes if getattr(node, "name", "") == member.attr])
    for layer in built:
        if len(built) > 1 or not (isinstance(layer, ast.Call) and _has_plain_sizes(subject, layer)):
            raise _Undetermined
        if not _is_torch_alone(subject, layer):
            classes = subject.module.bindings.get(getattr(layer.func, "id", ""), [])
            members = [each for node in classes if isinstance(node, ast.ClassDef) for each in node.body]
            yield from _returned([each for each in members if getattr(each, "name", "") == "forward"])


def _has_plain_sizes(subject: Subject, built: ast.expr) -> bool:
    """Whether no branch and no table chooses what a layer is built with."""
    for node in walk(built):
        if isinstance(node, ast.Call):
            is_layer = last_name(node)[:1].isupper()
            if _has_chosen_axes(subject, node) or not (is_layer or last_name(node) in _PLAIN_BUILTINS):
                return False
        elif isinstance(node, _CHOOSING) or (isinstance(node, ast.Subscript) and names_in(node.slice)):
            return False
        elif isinstance(node, ast.Name):
            givers = _givers(subject, node.id, subject.whole.statement_of(node))
            if not all(
                each is built or _has_plain_sizes(subject, each) for each in givers if each.lineno < node.lineno
            ):
                return False
    return True


def _is_torch_alone(subject: Subject, layer: ast.Call) -> bool:
    """Whether it builds one of torch's layers, or a sequence of such."""
    dotted = subject.names.dotted(layer.func) or ""
    if dotted == "torch.nn.Sequential":
        return all(isinstance(each, ast.Call) and _is_torch_alone(subject, each) for each in layer.args)
    return operators.layer(dotted) is not None


def _returned(definitions: list[ast.AST] | list[ast.stmt]) -> Iterator[ast.expr]:
    match definitions:
        case [ast.FunctionDef(body=[*_, ast.Return(ast.expr() as value)]) as function]:
            if sum(isinstance(each, ast.Return) for each in walk(function)) == 1:
                yield value
                return
    raise _Undetermined
