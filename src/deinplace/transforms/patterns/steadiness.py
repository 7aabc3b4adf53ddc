"""Whether an expression has the same value throughout a stretch of a function."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from deinplace.analysis.facts import Kind
from deinplace.syntax.spelling import is_self, last_name
from deinplace.torchfacts.writes import is_underscored
from deinplace.transforms.editing.sites import Subject

_REFERENCES = ast.Name | ast.Attribute | ast.Subscript
_RESIZING = frozenset(
    {"append", "extend", "insert", "pop", "popitem", "remove", "clear", "add", "update", "discard", "setdefault"}
    | {"appendleft", "extendleft", "popleft"}
)
_READING = frozenset({"len", "enumerate", "zip", "reversed", "sorted", "list", "tuple", "sum", "min", "max"})


def is_steady(subject: Subject, root: ast.expr, first_line: int, last: ast.stmt | ast.expr) -> bool:
    """Whether nothing that it names is rebound or resized, from a line to the end of a node."""
    named = {ast.unparse(node) for node in ast.walk(root) if isinstance(node, _REFERENCES)}
    lines = range(first_line, (last.end_lineno or 0) + 1)
    if _may_be_set_by_a_call(subject, root, lines):
        return False
    shared = _with_other_names(subject, named, last)
    return not any(
        node.lineno in lines and ast.unparse(node) in (shared if _is_read(node) else named)
        for node in _changed(subject, last)
    )


def _may_be_set_by_a_call(subject: Subject, root: ast.expr, lines: range) -> bool:
    """Whether some lines call a function of the file that may set one of its attributes."""
    attributes = (node.attr for node in ast.walk(root) if isinstance(node, ast.Attribute))
    stores = (use for name in attributes for use in subject.module.uses(name) if not _is_read(use.node))
    setters = {use.definitions[-1].name for use in stores if isinstance(use.node, ast.Attribute) and use.definitions}
    uses = (use for name in _callers(subject, setters) for use in subject.module.uses(name))
    return any(use.is_called and use.node.lineno in lines for use in uses)


def _callers(subject: Subject, functions: set[str]) -> set[str]:
    """Returns the names of some functions, and of all in the file that lead to them."""
    found = list(functions - {"__init__"})
    for name in found:
        callers = {use.definitions[-1].name for use in subject.module.uses(name) if use.definitions}
        found += sorted(callers - {*found, "__init__"})
    return set(found)


def _is_read(node: ast.AST) -> bool:
    """Whether it is the object that changes, and not the name."""
    return isinstance(getattr(node, "ctx", None), ast.Load)


def _with_other_names(subject: Subject, named: set[str], near: ast.AST) -> set[str]:
    """Returns some references, with those that plain assignments of the function tie to them."""
    assignments = (node for node in ast.walk(subject.scope_of(near)) if isinstance(node, ast.Assign))
    groups = [
        {ast.unparse(each) for each in (*node.targets, node.value) if isinstance(each, _REFERENCES)}
        for node in assignments
    ]
    found = set(named)
    while more := [group for group in groups if group & found and group - found]:
        found.update(*more)
    return found


def _changed(subject: Subject, near: ast.AST) -> Iterator[ast.expr]:
    for node in ast.walk(subject.scope_of(near)):
        match node:
            case ast.Subscript(whole, ctx=ast.Del()):
                yield whole
            case ast.Name(ctx=ctx) | ast.Attribute(ctx=ctx) | ast.Subscript(ctx=ctx) if not isinstance(ctx, ast.Load):
                yield node
            case ast.Call(ast.Attribute(whole, method) as function) if not subject.names.dotted(function):
                if is_underscored(method) or (method in _RESIZING and not subject.value(whole).tensor_like):
                    yield whole
        yield from (each for each in _exposed(subject, node) if _is_container(subject, each))


def _exposed(subject: Subject, node: ast.AST) -> list[ast.expr]:
    """Returns what a store or a call may resize, if that is a container."""
    if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
        is_entry = subject.value(node.value).is_only(Kind.LIST) and not isinstance(node.slice, ast.Slice)
        return [] if is_entry else [node.value]
    if isinstance(node, ast.Call) and last_name(node) not in _READING and not subject.is_pure(node):
        return [*node.args, *(keyword.value for keyword in node.keywords)]
    return []


def _is_container(subject: Subject, node: ast.expr) -> bool:
    return not is_self(node) and subject.value(node).may_be(Kind.LIST | Kind.OTHER_OBJECT)
