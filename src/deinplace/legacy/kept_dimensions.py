"""Finds the reductions whose use needs the dimension that PyTorch 0.1 kept."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from deinplace.legacy.signs import last_name, words
from deinplace.syntax.code import Code
from deinplace.syntax.layout import Layout
from deinplace.syntax.names import Names

_DIM_POSITIONS = dict.fromkeys(words("sum mean prod std var max min median mode"), 0) | {"norm": 1, "kthvalue": 1}
_GIVE_PAIRS = words("max min median mode kthvalue")
_KEEP_SHAPE = words(
    "sqrt rsqrt exp log abs pow clamp neg reciprocal sigmoid tanh float double long detach clone contiguous cpu cuda "
    "type_as Variable add sub mul div"
)
_NEED_RANK = words("t transpose permute mm bmm")
_TAKE_AN_INDEX = words("gather scatter scatter_")
_LONGEST_TRAIL = 12


class Reduction(NamedTuple):
    """A reduction along one dimension, whose result is used as if it still had it."""

    call: ast.Call
    source: ast.expr
    dim: int
    uses: dict[ast.expr, ast.expr]
    """Each operation that needs the dimension, and its operand that has the result's shape."""
    is_shared: bool
    """The result also goes to other operations, which may pair it with a vector."""
    dates: bool
    """A use has failed since 0.2."""


def kept_reductions(code: Code) -> list[Reduction]:
    return list(_Search(code).run())


class _Search(Layout):
    def __init__(self, code: Code) -> None:
        super().__init__(code)
        self._names = Names(code)

    def run(self) -> Iterator[Reduction]:
        for call in (node for node in ast.walk(self.code.tree) if isinstance(node, ast.Call)):
            if not (parts := self._parts(call)):
                continue
            source, dim = parts
            holders = list(self._holders(call, is_pair=last_name(call.func) in _GIVE_PAIRS, depth=0))
            uses = {use: holder for holder in holders if (use := self._use_of_dimension(holder, dim))}
            others = (holder for holder in holders if holder not in uses.values())
            is_shared = not all(isinstance(self.parents[holder], ast.Return | ast.Tuple) for holder in others)
            dates = dim != 0 and any(self._restores(use, source) for use in uses)
            if uses:
                yield Reduction(call, source, dim, uses, is_shared, dates)

    def _parts(self, call: ast.Call) -> tuple[ast.expr, int] | None:
        """Returns what a call reduces, and along which dimension."""
        if not isinstance(call.func, ast.Attribute) or call.func.attr not in _DIM_POSITIONS:
            return None
        dotted = self._names.dotted(call.func)
        if dotted and not (dotted.startswith("torch.") and call.args):
            return None
        source, *rest = call.args if dotted else [call.func.value, *call.args]
        keywords = {keyword.arg: keyword.value for keyword in call.keywords}
        dims = [*rest[_DIM_POSITIONS[call.func.attr] :], *filter(None, [keywords.get("dim")])]
        dim = _integer(dims[0]) if len(dims) == 1 and keywords.keys() <= {"dim", "p", "unbiased"} else None
        return None if dim is None else (source, dim)

    def _holders(self, node: ast.expr, *, is_pair: bool, depth: int) -> Iterator[ast.expr]:
        """Yields the last expressions that have the shape of one: through names, and through what keeps a shape."""
        following: list[ast.expr] = []
        match parent := self.parents[node]:
            case ast.Subscript(slice=ast.Constant()) if is_pair:
                following = [parent]
            case ast.Assign(targets=[ast.Tuple(elts=targets)]) if is_pair:
                following = [read for target in targets for read in self._reads(target, parent)]
            case _ if is_pair:
                pass
            case ast.Assign(targets=[target]):
                following = self._reads(target, parent)
            case ast.BinOp(left, _, right) if _is_number(right if left is node else left):
                following = [parent]
            case ast.UnaryOp() | ast.Attribute(attr="data"):
                following = [parent]
            case ast.Attribute(attr=name) if name.rstrip("_") in _KEEP_SHAPE:
                call = self.parents[parent]
                is_plain = isinstance(call, ast.Call) and (name == "type_as" or all(map(_is_number, call.args)))
                following = [call] if is_plain and isinstance(call, ast.Call) else []
            case ast.Call(args=[first, *rest]) if first is node and last_name(parent.func) in _KEEP_SHAPE:
                is_function = isinstance(parent.func, ast.Name) or self._names.dotted(parent.func)
                following = [parent] if is_function and all(map(_is_number, rest)) else []
        if not following and not is_pair:
            yield node
        for each in following if depth < _LONGEST_TRAIL else ():
            yield from self._holders(each, is_pair=False, depth=depth + 1)

    def _reads(self, target: ast.expr, assignment: ast.Assign) -> list[ast.expr]:
        """Returns the reads of a name in the statements that follow an assignment, up to the next one."""
        block, found = self.block_of(assignment), list[ast.expr]()
        for statement in block[block.index(assignment) + 1 :] if isinstance(target, ast.Name) else ():
            names = [node for node in ast.walk(statement) if getattr(node, "id", "") == last_name(target)]
            reads = [name for name in names if isinstance(name, ast.Name) and isinstance(name.ctx, ast.Load)]
            if len(reads) < len(names):
                return found + reads if isinstance(statement, ast.Assign) else found
            found += reads
        return found

    def _use_of_dimension(self, node: ast.expr, dim: int) -> ast.expr | None:
        match parent := self.parents[node]:
            case ast.Subscript(slice=ast.Tuple(elts=indices)) if 0 < dim < len(indices):
                return parent if _integer(indices[dim]) == 0 else None
            case ast.Call(args=[_, *rest]) if node in rest and last_name(parent.func) in _TAKE_AN_INDEX | {"mm", "bmm"}:
                return parent
            case ast.Attribute(attr=name) if isinstance(call := self.parents[parent], ast.Call):
                undoes = name in ("squeeze", "squeeze_") and list(map(_integer, call.args)) == [dim]
                return call if undoes or name in ("expand", "expand_as", "repeat", *_NEED_RANK) else None
        return None

    def _restores(self, use: ast.expr, source: ast.expr) -> bool:
        """Whether a use expands a result back to the shape of what was reduced."""
        if not (isinstance(use, ast.Call) and len(use.args) == 1 and last_name(use.func).startswith("expand")):
            return False
        model = ast.unparse(use.args[0]).removesuffix(".size()")
        return model in map(ast.unparse, _shaped_alike(source))


def _shaped_alike(node: ast.expr) -> Iterator[ast.expr]:
    """Yields an expression, and the operands that have its shape: `x` for `(x * x).abs()`."""
    yield node
    match node:
        case ast.BinOp(left, op, right) if not isinstance(op, ast.MatMult):
            yield from (*_shaped_alike(left), *_shaped_alike(right))
        case ast.Call(func=ast.Attribute(value=inner, attr=name), args=arguments) if name in _KEEP_SHAPE:
            yield from (each for operand in (inner, *arguments) for each in _shaped_alike(operand))


def _integer(node: ast.expr) -> int | None:
    text = ast.unparse(node)
    return int(text) if text.removeprefix("-").isdecimal() else None


def _is_number(node: ast.expr) -> bool:
    operand = node.operand if isinstance(node, ast.UnaryOp) else node
    return isinstance(operand, ast.Constant) or "eps" in last_name(operand).lower()
