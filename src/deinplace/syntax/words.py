"""Where a file's code uses a word."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from deinplace.syntax.names import WORD
from deinplace.syntax.trees import SCOPES, children, touches, touching

_CHANGING = frozenset(
    {"append", "extend", "insert", "update", "setdefault", "pop", "remove", "reverse", "clear", "popitem"}
    | {"move_to_end", "add_module", "register_module", "set_submodule"}
)
_POSITIONED = (ast.stmt, ast.expr)
_NAMING_FIELD: dict[type, str] = {ast.Name: "id", ast.Attribute: "attr", ast.keyword: "arg", ast.arg: "arg"}


class Use(NamedTuple):
    node: ast.expr | ast.keyword | ast.arg
    around: tuple[ast.AST, ...]
    """The nodes that it lies in, innermost first."""

    @property
    def parameters(self) -> set[str]:
        """The positional parameters of the functions around it."""
        functions = (node for node in self.definitions if not isinstance(node, ast.ClassDef))
        return {parameter.arg for node in functions for parameter in node.args.args}

    @property
    def is_called(self) -> bool:
        return getattr(self.around[0], "func", None) is self.node

    @property
    def call(self) -> ast.Call | None:
        parent = self.around[0]
        return parent if isinstance(parent, ast.Call) and self.is_called else None

    @property
    def changes_container(self) -> bool:
        """Whether it has an entry added, replaced or taken out."""
        match self.around[0]:
            case ast.Subscript(owner, ctx=ast.Store() | ast.Del()):
                return owner is self.node
            case ast.Attribute(attr="_modules") as table:
                return Use(table, self.around[1:]).changes_container
            case ast.Attribute(attr=method):
                return method in _CHANGING and isinstance(self.around[1], ast.Call)
        return False

    def aliases(self) -> Iterator[Use]:
        """Yields the uses of the variable that it is assigned to, or of its parameter in a function of its file."""
        match self.around[0]:
            case ast.Assign([ast.Name(name)], value) if value is self.node:
                scope = next((each for each in self.around if isinstance(each, SCOPES)), self.around[-1])
                yield from _loads(name, scope, self.around[self.around.index(scope) + 1 :])
            case ast.Call(ast.Name(callee), arguments) if self.node in arguments:
                position = arguments.index(self.node)
                for function in getattr(self.around[-1], "body", ()):
                    if isinstance(function, ast.FunctionDef) and function.name == callee:
                        for parameter in function.args.args[position : position + 1]:
                            yield from _loads(parameter.arg, function, self.around[-1:])

    @property
    def definitions(self) -> list[ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef]:
        """The functions and classes that it lies in, outermost first."""
        return [node for node in reversed(self.around) if isinstance(node, SCOPES)]


def _loads(name: str, node: ast.AST, around: tuple[ast.AST, ...]) -> Iterator[Use]:
    for child in children(node):
        if isinstance(child, ast.Name) and child.id == name and isinstance(child.ctx, ast.Load):
            yield Use(child, (node, *around))
        yield from _loads(name, child, (node, *around))


def offsets_of(word: str, text: str) -> Iterator[int]:
    """Yields where a text holds a word, and not only a longer one."""
    start = text.find(word) if word else -1
    while start >= 0:
        end = start + len(word)
        if not (text[start - 1 : start].isidentifier() or text[end : end + 1].isidentifier()):
            yield start
        start = text.find(word, end)


def find_uses(tree: ast.Module, word: str, lines: Sequence[int]) -> list[Use]:
    """Returns the uses of a word, looking only at the statements that touch the sorted `lines`."""
    found = []
    pending: list[tuple[ast.AST, tuple[ast.AST, ...]]] = [(tree, ())]
    while pending:
        node, around = pending.pop()
        if isinstance(node, ast.Constant):
            is_text = isinstance(node.value, str) and not isinstance(around[0], ast.Expr)
            if is_text and word in WORD.findall(str(node.value)):
                found.append(Use(node, around))
            continue
        if getattr(node, _NAMING_FIELD.get(type(node), ""), None) == word:
            assert isinstance(node, ast.expr | ast.keyword | ast.arg)
            found.append(Use(node, around))
        inside = (node, *around)
        for child in reversed(touching(tree.body, lines) if node is tree else children(node)):
            if not isinstance(child, _POSITIONED) or touches(child, lines):
                pending.append((child, inside))
    return found
