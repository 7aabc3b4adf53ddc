"""libcst on fragments: a transformer sees only the statement or expression that it edits."""

from __future__ import annotations

import ast

import libcst as cst

_ATOMS = (ast.Name, ast.Attribute, ast.Subscript, ast.Call, ast.List, ast.ListComp)
_CST_ATOMS = (cst.Name, cst.Attribute, cst.Subscript, cst.Call, cst.List, cst.ListComp)


class StatementRewriter(cst.CSTTransformer):
    """As a splice's replacement, it turns the text of one statement into new text."""

    def __call__(self, text: str) -> str:
        return cst.parse_module(text).visit(self).code


class ExpressionRewriter(cst.CSTTransformer):
    def __call__(self, text: str) -> str:
        # The brackets let an expression that spans lines parse on its own.
        module = cst.parse_module(f"[{text}]")
        self.root = cst.ensure_type(_only_expression(module), cst.List).elements[0].value
        return module.visit(self).code[1:-1]


def _only_expression(module: cst.Module) -> cst.BaseExpression:
    line = cst.ensure_type(module.body[0], cst.SimpleStatementLine)
    return cst.ensure_type(line.body[0], cst.Expr).value


def source(node: cst.CSTNode, newline: str = "\n") -> str:
    return cst.Module([], default_newline=newline).code_for_node(node)


def parenthesised(node: cst.BaseExpression) -> cst.BaseExpression:
    return node if node.lpar else node.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])


def as_receiver(node: cst.BaseExpression) -> cst.BaseExpression:
    """Ready for `.method()` to follow."""
    return node if isinstance(node, _CST_ATOMS) else parenthesised(node)


def fill(template: str, **parts: cst.BaseExpression) -> cst.BaseExpression:
    """Parses a template in which each part's name stands for that part."""
    result = cst.parse_expression(template).visit(_Filler(parts))
    assert isinstance(result, cst.BaseExpression)
    return result


class _Filler(cst.CSTTransformer):
    def __init__(self, parts: dict[str, cst.BaseExpression]) -> None:
        super().__init__()
        self.parts = parts

    def leave_Name(self, original_node: cst.Name, updated_node: cst.Name) -> cst.BaseExpression:
        return self.parts.get(original_node.value, updated_node)

    def leave_Attribute(self, original_node: cst.Attribute, updated_node: cst.Attribute) -> cst.BaseExpression:
        is_part = isinstance(original_node.value, cst.Name) and original_node.value.value in self.parts
        return updated_node.with_changes(value=as_receiver(updated_node.value)) if is_part else updated_node


VALUE = "_VALUE_"
"""In a template, the expression that is being wrapped."""


class Wrap(ExpressionRewriter):
    """Puts an expression into a template."""

    def __init__(self, template: str) -> None:
        super().__init__()
        self.template = template

    def on_visit(self, node: cst.CSTNode) -> bool:
        return node is not self.root

    def on_leave(self, original_node: cst.CSTNodeT, updated_node: cst.CSTNodeT) -> cst.CSTNodeT:
        if original_node is not self.root:
            return updated_node
        return fill(self.template, **{VALUE: self.root})  # type: ignore[return-value]  # any expression may stand here


def operand_text(text: str, node: ast.expr) -> str:
    """The text of an expression, ready for `.method()` or a subscript to follow."""
    return text if isinstance(node, _ATOMS) else f"({text})"
