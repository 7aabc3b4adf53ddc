"""Where the statements of a file stand."""

from __future__ import annotations

import ast
import io
import re
import tokenize
from collections.abc import Iterator
from functools import cached_property

from deinplace.records.places import Span
from deinplace.syntax.code import Code, Positioned
from deinplace.syntax.precedence import Precedence, demanded
from deinplace.syntax.trees import BLOCK_FIELDS, children, touching

LOOPS = (ast.For, ast.AsyncFor, ast.While)
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
TRAILING_COMMENT = re.compile(r"[ \t]*#[^\r\n]*")
_SEMICOLON = re.compile(r"[ \t]*;")
_QUOTE_LIMIT = 60


class Layout:
    """Answers questions about the nesting, the lines and the comments of a file's nodes."""

    def __init__(self, code: Code) -> None:
        self.code = code

    @cached_property
    def parents(self) -> dict[ast.AST, ast.AST]:
        return {child: node for node in ast.walk(self.code.tree) for child in ast.iter_child_nodes(node)}

    def ancestors(self, node: ast.AST) -> Iterator[ast.AST]:
        while node in self.parents:
            node = self.parents[node]
            yield node

    def scope_of(self, node: ast.AST) -> ast.FunctionDef | ast.AsyncFunctionDef | ast.Module:
        return next((outer for outer in self.ancestors(node) if isinstance(outer, FUNCTIONS)), self.code.tree)

    def statement_of(self, node: ast.AST) -> ast.stmt:
        return next(outer for outer in (node, *self.ancestors(node)) if isinstance(outer, ast.stmt))

    def block_of(self, statement: ast.stmt) -> list[ast.stmt]:
        blocks = (getattr(self.parents[statement], field, ()) for field in BLOCK_FIELDS)
        return next(block for block in blocks if isinstance(block, list) and statement in block)

    def text(self, node: Positioned) -> str:
        return self.code.segment(node)

    def comments_in(self, node: Positioned) -> list[str]:
        """Returns the comments that lie inside a simple statement or an expression."""
        if node.lineno == node.end_lineno:
            return []
        tokens = tokenize.generate_tokens(io.StringIO(f"({self.code.segment(node)})", newline=None).readline)
        return [token.string for token in tokens if token.type == tokenize.COMMENT]

    def quote(self, node: Positioned) -> str:
        """Returns a node's text for a message: on one line, cut short, and in backticks."""
        text = " ".join(self.text(node).split())
        return f"`{text if len(text) <= _QUOTE_LIMIT else text[: _QUOTE_LIMIT - 4] + ' ...'}`"

    def lines_of(self, statement: ast.stmt) -> Span:
        """Returns the span of a statement's whole lines, with the last one's ending."""
        starts, last = self.code.line_starts, statement.end_lineno or statement.lineno
        return Span(starts[statement.lineno - 1], starts[last] if last < len(starts) else len(self.code.text))

    def with_comment(self, statement: ast.stmt) -> Span:
        """Returns the span of a statement and the comment that follows it."""
        return Span(self.code.start(statement), self.code.end(statement) + len(self.comment_after(statement)))

    def comment_after(self, statement: ast.stmt) -> str:
        """Returns the comment at the end of a statement's last line, with the space before it."""
        comment = TRAILING_COMMENT.match(self.code.text, self.code.end(statement))
        return comment[0] if comment else ""

    def shares_line(self, statement: ast.stmt) -> bool:
        return self.code.indent(statement) is None or bool(_SEMICOLON.match(self.code.text, self.code.end(statement)))

    def separator(self, statement: ast.stmt) -> str:
        """Returns what stands between a statement and a new one beside it."""
        indent = self.code.indent(statement)
        return "; " if indent is None else self.code.newline(statement) + indent

    def indent_step(self, statement: ast.stmt) -> str:
        """Returns the indentation to add for a line that is to stand inside a statement."""
        return "\t" if "\t" in (self.code.indent(statement) or "") else "    "


def token_after(code: Code, node: ast.expr, token: str) -> int:
    """Returns where a token starts that has only brackets, white space and comments between a node and itself."""
    matches = re.compile(rf"#[^\r\n]*|{re.escape(token)}").finditer(code.text, code.end(node))
    return next(match.start() for match in matches if match[0] == token)


def demanded_at(code: Code, span: Span) -> Precedence:
    """Returns how tightly an expression must bind to replace a span, which may take in the old one's brackets."""
    pending: list[ast.AST] = [code.tree]
    while pending:
        parent = pending.pop()
        for node in touching(code.tree.body, [code.line_at(span.start)]) if parent is code.tree else children(parent):
            start, end = code.span(node) if isinstance(node, ast.stmt | ast.expr) else (0, len(code.text))
            if isinstance(node, ast.expr) and span.start <= start and end <= span.end:
                return Precedence.BRACKETS_ONLY if _is_bracketed(code, span, node, parent) else demanded(node, parent)
            if (start <= span.start or hasattr(node, "decorator_list")) and span.end <= end:
                pending.append(node)
    return Precedence.ATOM


def _is_bracketed(code: Code, span: Span, node: ast.expr, parent: ast.AST) -> bool:
    """Whether brackets of its own stand right around a span."""
    is_argument = isinstance(parent, ast.Call) and node is not parent.func
    return not is_argument and code.text[: span.start].rstrip()[-1:] + code.text[span.end :].lstrip()[:1] == "()"
