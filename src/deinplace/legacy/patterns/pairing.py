"""The operations that pair the elements of two tensors, and the reductions that fed them in PyTorch 0.1."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from deinplace.legacy.inference.tensors import COMPARISONS
from deinplace.legacy.kept_dimensions import Reduction
from deinplace.legacy.old_file import OldFile
from deinplace.legacy.rulings import Rulings
from deinplace.transforms.cst.arguments import Arguments

PAIRED = "was paired element by element with the other operand"
_ARITHMETIC = ("add", "sub", "mul", "div")


def operand_pairs(file: OldFile) -> Iterator[tuple[ast.expr | ast.AugAssign, ast.expr, ast.expr]]:
    """Yields each operator, comparison and arithmetic method with its two operands."""
    for node in file.nodes:
        match node:
            case ast.BinOp(left, op, right) | ast.AugAssign(left, op, right) if not isinstance(op, ast.MatMult):
                yield node, left, right
            case ast.Compare(left, [ast.Eq() | ast.NotEq() | ast.Lt() | ast.LtE() | ast.Gt() | ast.GtE()], [right]):
                yield node, left, right
    yield from file.operations(*COMPARISONS, *_ARITHMETIC, *(f"{name}_" for name in _ARITHMETIC))


def with_kept_dimension(file: OldFile, reduction: Reduction) -> Rulings:
    """Gives the dimension back to a reduction or, if other code shares the result, to the uses that need it."""
    says = "kept its dimension in PyTorch 0.1"
    if not reduction.is_shared:
        yield file.rewrite(reduction.call, Arguments(("keepdim=True",)), says, raises=True)
    for operand in reduction.uses.values() if reduction.is_shared else ():
        yield file.rewrite(operand, f"{{self}}.unsqueeze({reduction.dim})", says, raises=True)
