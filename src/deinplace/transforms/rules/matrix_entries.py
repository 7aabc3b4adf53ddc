"""A small matrix that is set entry by entry becomes one `torch.stack`."""

from __future__ import annotations

import ast
import itertools
import math
from collections.abc import Iterator, Sequence

from deinplace.analysis.facts import Kind
from deinplace.records.rules import Rule
from deinplace.syntax.precedence import as_atom
from deinplace.syntax.spelling import last_name, names_in
from deinplace.syntax.trees import statements
from deinplace.torchfacts.promotion import EXACT, MIXED
from deinplace.transforms.cst.replace import Replace
from deinplace.transforms.cst.template import with_parts
from deinplace.transforms.editing.changes import removed, replaced
from deinplace.transforms.editing.edits import Change, Edit
from deinplace.transforms.editing.rendering import text_after
from deinplace.transforms.editing.sites import Rewrite, Site, Subject, edit
from deinplace.transforms.patterns import casts, fitting, indexing, operands
from deinplace.transforms.patterns.allocations import Allocation, allocation
from deinplace.transforms.patterns.steadiness import is_steady

MIN_STORES = 3
MAX_ENTRIES = 36
LINE_WIDTH = 100
_RECEIVER = with_parts("{func.value}")
Entry = tuple[int, ...]


def propose(sites: Sequence[Site]) -> Iterator[Rewrite]:
    runs: dict[tuple[ast.AST, str], list[tuple[Site, ast.Subscript]]] = {}
    for site in sites:
        target, statement = indexing.written_part(site), site.statement
        if target and isinstance(statement, ast.Assign) and statement.targets == [target] and site.rewritable:
            base = site.subject.text(indexing.parse(site.subject, target).base)
            runs.setdefault((site.subject.parents[statement], base), []).append((site, target))
    for (_, name), run in runs.items():
        if len(run) >= MIN_STORES and name.isidentifier() and (plain := Matrix(name, run, expands=False).as_edit()):
            expanded = Matrix(name, run, expands=True).as_edit()
            yield Rewrite(
                tuple(site for site, _ in run), (plain, expanded) if expanded and expanded != plain else (plain,)
            )


class Matrix:
    def __init__(self, name: str, run: list[tuple[Site, ast.Subscript]], *, expands: bool) -> None:
        """With `expands`, each entry is broadcast to the batch, and not only those that are known to need it."""
        self.name, self.run, self.expands = name, run, expands
        self.subject: Subject = run[0][0].subject
        self.statements = [site.statement for site, _ in run]
        self.torch = self.subject.names.torch[0]
        self.entries: dict[Entry, str] = {}
        self.computed: set[Entry] = set()  # those that hold more than a plain number
        self.comments: dict[Entry, str] = {}
        self.ending = ""
        self.may_hold_numbers = False  # it has no batch, and some entry need not be a tensor
        self.constants: dict[str, str] = {}  # the tensors that stand for plain numbers, by name
        self.broadcast: dict[ast.expr, str] = {}  # the names of values that fill several entries, once they are as wide
        self.broadcasts: list[str] = []

    def as_edit(self) -> Edit | None:
        made = self._allocation()
        shape = made and self._shape(made)
        if not (made and shape) or not all(self._place(site, target, made, shape) for site, target in self.run):
            return None
        positions = list(itertools.product(*map(range, shape)))
        unset = [position for position in positions if position not in self.entries]
        if (unset and made.fill not in ("zeros", "ones", "eye")) or (made.fill == "eye" and len(shape) != 2):
            return None
        for position in unset:
            is_one = made.fill == "ones" or (made.fill == "eye" and position[0] == position[1])
            self.entries[position] = self._constant(str(int(is_one)))
        last = self.statements[-1]
        indent = self.subject.code.indent(last)
        changes = [removed(self.subject, made.statement)]
        changes += (Change(self.subject.lines_of(statement), Replace(())) for statement in self.statements[:-1])
        if indent is None or any(
            self.subject.shares_line(statement) for statement in (made.statement, *self.statements)
        ):
            return None
        lines = self._lines(made, shape, positions, indent)
        changes.append(Change(self.subject.with_comment(last), Replace(tuple(lines))))
        sites = [site for site, _ in self.run]
        as_view = casts.written_view_doubt(sites) if len(shape) > 1 else None
        return edit(sites, changes, fitting.MAY_BROADCAST, casts.layout_doubt(sites), as_view, uses_torch=True)

    def _allocation(self) -> Allocation | None:
        """Returns the matrix's allocation, if only the stores use it and their values hold until the last."""
        block = self.subject.block_of(self.statements[0])
        if self.statements[-1] not in block:
            return None
        start, end = block.index(self.statements[0]), block.index(self.statements[-1])
        used: set[str] = set()
        for statement in block[start : end + 1]:
            if statement in self.statements:
                used |= names_in(statement)
            elif not self._can_precede(statement, used):
                return None
        for position in reversed(range(start)):
            if made := allocation(self.subject, block[position], self.name):
                return made if self._can_move_past(made, block[position + 1 : end]) else None
            if self.name in names_in(block[position]):
                break
        return None

    def _can_move_past(self, made: Allocation, between: Sequence[ast.stmt]) -> bool:
        """Whether no path leaves the block before the last store, and the allocation gives the same there."""
        subject, (first, *_, last) = self.subject, self.statements
        may_jump = any(isinstance(node, ast.Break | ast.Continue) for node in statements(between))
        may_be_caught = any(hasattr(node, "finalbody") for node in subject.ancestors(first))
        if may_jump or may_be_caught or self.name in subject.names_in_scope(first).captured:
            return False
        rebound = {name for statement in between for name in names_in(statement, ast.Store)}
        value = made.statement.value
        return rebound.isdisjoint(names_in(value)) and is_steady(subject, value, made.statement.lineno, last)

    def _can_precede(self, statement: ast.stmt, used: set[str]) -> bool:
        """Whether the values of the stores above it may as well be computed after it."""
        is_plain = isinstance(statement, ast.Assign) and self.subject.is_pure(statement.value)
        targets = (part for target in getattr(statement, "targets", ()) for part in getattr(target, "elts", [target]))
        binds_new_names = all(isinstance(part, ast.Name) and part.id not in used for part in targets)
        return is_plain and binds_new_names and self.name not in names_in(statement)

    def _shape(self, made: Allocation) -> tuple[int, ...] | None:
        """Returns the last one or two sizes, if the stores index just those and they are small constants."""
        dims = {part.dim for _, target in self.run for part in indexing.parse(self.subject, target).selecting}
        starred = any(isinstance(size, ast.Starred) for size in made.sizes)
        if not dims or (starred and max(dims) >= 0):
            return None
        rank = max(-dim if dim < 0 else len(made.sizes) - dim for dim in dims)
        sizes = [
            size.value for size in made.sizes[-rank:] if isinstance(size, ast.Constant) and type(size.value) is int
        ]
        return tuple(sizes) if rank == len(sizes) <= 2 and 0 < math.prod(sizes) <= MAX_ENTRIES else None

    def _place(self, site: Site, target: ast.Subscript, made: Allocation, shape: tuple[int, ...]) -> bool:
        subject, statement = self.subject, site.statement
        assert isinstance(statement, ast.Assign)
        value, text = statement.value, subject.text(statement.value)
        stored, indexed = fitting.stored_value(site), indexing.parse(subject, target)
        if not subject.is_pure(value) or self.name in names_in(value):
            return False
        spans: list[int | range] = [range(size) for size in shape]
        for part in indexed.selecting:
            axis = (part.dim if part.dim < 0 else part.dim - len(made.sizes)) + len(shape)
            if (span := _span(part.node, shape[axis])) is None:
                return False
            spans[axis] = span
        is_number = stored.plain_kinds == Kind.NUMBER and stored.is_number
        if not is_number and not stored.may_be(Kind.OBJECT):
            return False
        ranges = [span for span in spans if isinstance(span, range)]
        if ranges and not is_number and not isinstance(value, ast.Name | ast.Attribute):
            return False
        if ranges and not is_number and (self.expands or fitting.fit(site, target, value) == "loose"):
            if casts.may_move(subject, indexed.base, stored):
                return False
            self.broadcast[value] = name = subject.new_name(statement, f"{last_name(value)}_entries")
            sizes = ", ".join(str(len(span)) for span in ranges)
            self.broadcasts.append(f"{name} = {self._constant('0')}.new_zeros({sizes}) + {text}")
        for position in itertools.product(*([span] if isinstance(span, int) else span for span in spans)):
            if position in self.computed:  # the value that it replaces may be all that makes the matrix need a gradient
                return False
            self.computed.update([] if is_number else [position])
            inner = [str(span.index(at)) for at, span in zip(position, spans, strict=True) if isinstance(span, range)]
            batched = len(made.sizes) > len(shape)
            self.entries[position] = (
                self._number(indexed.base, text) if is_number else self._entry(site, target, inner, batched)
            )
            inside = "".join(f"  {comment}" for comment in subject.comments_in(statement))
            self.comments[position] = inside + subject.comment_after(statement)
        return True

    def _entry(self, site: Site, target: ast.Subscript, inner: list[str], batched: bool) -> str:
        """Returns a stored tensor, or its part at `inner`, with the shape, dtype and device of an entry."""
        subject, value = self.subject, indexing.assigned_value(site)
        assert value
        atom = (self.broadcast.get(value) or as_atom(subject.text(value), value)) + (
            f"[..., {', '.join(inner)}]" if inner else ""
        )
        entry = atom if inner else subject.text(value)
        is_loose = self.expands or fitting.fit(site, target, value) == "loose"
        is_tensor = inner or fitting.is_tensor(site, value)
        buffer, stored = indexing.parse(subject, target).base, fitting.stored_value(site)
        converts = casts.conversion(subject, buffer, stored, "", value)
        # Integers that are stacked with floats take their dtype, which may be narrower than the matrix's.
        is_apart = stored.may_hold_integers and not subject.value(buffer).follows_an_argument
        may_be_rounded = stored.dtype in EXACT or (is_apart and is_tensor and value not in self.broadcast)
        if converts and not casts.may_move(subject, buffer, stored) and not may_be_rounded:
            self.ending = f".to({self._constant('0')}.dtype)"  # `stack` keeps the widest, so one cast does for all
        elif converts:
            zero = self._constant("0")
            tensor = atom if is_tensor else f"{self.torch}.as_tensor({entry})"
            return f"{tensor}.to({zero})" + (self._expansion() if is_loose and batched else "")
        if not is_tensor:
            zero, self.may_hold_numbers = self._constant("0"), not batched
            return f"({zero} + {atom}).view_as({zero})" if batched else entry
        return atom + self._expansion() if is_loose and batched else entry

    def _expansion(self) -> str:
        """Returns the calls that broadcast an entry to the batch. A store also takes a leading axis of one."""
        return f".squeeze(0).expand_as({self._constant('0')})"

    def _number(self, buffer: ast.expr, text: str) -> str:
        """Returns a tensor for a stored number. A matrix of integers cuts a fraction off, as only a fill does too."""
        matrix = self.subject.value(buffer)
        is_floating = not matrix.may_hold_integers and matrix.dtype not in (MIXED, *EXACT)
        is_plain = is_floating or text.removesuffix(".0").removesuffix(".") in ("0", "1")
        return self._constant(text) if is_plain else f"{self.torch}.full_like({self._constant('0')}, {text})"

    def _constant(self, number: str) -> str:
        word = {"0": "zero", "1": "one"}.get(number.removesuffix(".0").removesuffix("."))
        if word is None:
            return (
                f"{self._constant('1')} * {number if number.replace('.', '').lstrip('-').isdigit() else f'({number})'}"
            )
        if word not in self.constants:
            self.constants[word] = self.subject.new_name(self.statements[0], word, f"{self.name}_{word}")
        return self.constants[word]

    def _lines(self, made: Allocation, shape: tuple[int, ...], positions: list[Entry], indent: str) -> list[str]:
        entries, commented = [self.entries[position] for position in positions], any(self.comments.values())
        lines = [
            f"{name} = {self._filled(made, word, len(shape))}" for word, name in sorted(self.constants.items())[::-1]
        ]
        lines += self.broadcasts
        width, step = shape[-1], self.subject.indent_step(self.statements[-1])
        rows = [", ".join(entries[start : start + width]) + "," for start in range(0, len(entries), width)]
        if commented or any(len(indent + step + row) > LINE_WIDTH for row in rows):
            rows = [f"{self.entries[position]},{self.comments.get(position, '')}" for position in positions]
        batched = len(made.sizes) > len(shape)
        reshape = "" if len(shape) == 1 else f".unflatten(-1, {shape})" if batched else f".view{shape}"
        opening, closing = (
            f"{self.name} = {self.torch}.stack([",
            f"]{', dim=-1' if batched else ''}){reshape}{self.ending}",
        )
        if self.may_hold_numbers or not (batched or self._holds_only_scalars()):
            each = self.subject.new_name(self.statements[0], "entry")
            tensor = f"({self.constants['zero']} + {each})" if self.may_hold_numbers else each
            opening += f"{tensor}.reshape(()) for {each} in ["
            closing = f"]{closing}"
        if (
            len(shape) == 1
            and not commented
            and len(one_line := opening + ", ".join(entries) + closing) + len(indent) <= LINE_WIDTH
        ):
            return [*lines, one_line]
        return [*lines, opening, *(step + row for row in rows), closing]

    def _holds_only_scalars(self) -> bool:
        values = (indexing.assigned_value(site) for site, _ in self.run)
        return all(value and operands.is_scalar(self.subject, value) for value in values)

    def _filled(self, made: Allocation, word: str, rank: int) -> str:
        """Returns the allocation, for one entry."""
        subject, call = self.subject, made.call
        sizes = [
            f"*{subject.text(size.value)}" if isinstance(size, ast.Starred) else subject.text(size)
            for size in made.sizes[:-rank]
        ]
        shape = f"({', '.join(sizes)})"
        if len(sizes) == 1:
            shape = sizes[0].removeprefix("*")
        function = subject.text(call.func).replace("FloatTensor", made.fill).removesuffix(made.fill)
        function += f"_{word}s" if last_name(call) == "new" else f"{word}s"
        keywords = [subject.text(keyword) for keyword in call.keywords if keyword.arg != "requires_grad"]
        changes = [replaced(subject.code, made.whole, f"{function}({', '.join([shape, *keywords])})")]
        zeroings = (node for node in ast.walk(made.statement.value) if isinstance(node, ast.Call))
        changes += (replaced(subject.code, node, _RECEIVER) for node in zeroings if last_name(node) == "zero_")
        return text_after(subject.code, subject.code.span(made.statement.value), changes)


def _span(node: ast.expr, size: int) -> int | range | None:
    try:
        if not isinstance(node, ast.Slice):
            return range(size)[int(ast.literal_eval(node))]
        start, stop, step = (
            ast.literal_eval(bound) if bound else None for bound in (node.lower, node.upper, node.step)
        )
        return range(size)[start:stop:step]
    except (ValueError, TypeError, IndexError):
        return None


RULE = Rule(
    "matrix-entries",
    "A small matrix that is set entry by entry becomes one `torch.stack`.",
    "Each store is an operation of its own in the graph, whose backward copies the whole matrix. "
    "One `stack` is shorter, and shows the matrix as it is. Without a batch, the entries are reshaped, since "
    "a store also takes a value of shape (1,) or (1, 1).",
    before="""\
import torch


def rotation(angle):
    c, s = angle.cos(), angle.sin()
    R = angle.new_zeros(len(angle), 2, 2)
    R[:, 0, 0] = c
    R[:, 0, 1] = -s
    R[:, 1, 0] = s
    R[:, 1, 1] = c
    return R
""",
    after="""\
import torch


def rotation(angle):
    c, s = angle.cos(), angle.sin()
    zero = angle.new_zeros(len(angle))
    R = torch.stack([
        c, -s,
        s, c,
    ], dim=-1).unflatten(-1, (2, 2)).to(zero.dtype)
    return R
""",
    propose=propose,
)
