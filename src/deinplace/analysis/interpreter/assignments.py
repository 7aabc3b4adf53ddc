"""Statements that write: assignments, augmented assignments, and calls that stand alone."""

from __future__ import annotations

import ast

from deinplace.analysis.domain.values import (
    ANY,
    DICT,
    GRAD,
    LIKELY,
    LIST,
    NOTHING,
    NUMBER,
    OPAQUE,
    REPEATED,
    SEQUENTIAL,
    TENSOR,
    TUPLE,
    UNSEEN,
    Cell,
    Instance,
    Layer,
    Value,
    fresh,
    holding,
    join,
    join_all,
)
from deinplace.analysis.interpreter import attributes
from deinplace.analysis.interpreter.expressions import Evaluator
from deinplace.analysis.machine.frame import Argument, Call
from deinplace.analysis.models import arithmetic, containers, tensors
from deinplace.syntax.spelling import last_name
from deinplace.syntax.trees import walk
from deinplace.torchfacts import operators
from deinplace.torchfacts.writes import is_underscored, links, scattered_back


class Assigner(Evaluator):
    def assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self.bind(name, value)
            case ast.Attribute(owner, name):
                attributes.store(self, self.eval(owner), name, value)
            case ast.Subscript():
                self._store(target, value)
            case ast.Tuple(parts) | ast.List(parts):
                if any(isinstance(part, ast.Starred) for part in parts):
                    values = [containers.elements(self, value)] * len(parts)
                else:
                    values = containers.unpack(self, value, len(parts))
                for position, part in enumerate(parts):
                    depth = len(self.pending)
                    self.pending += values[position + 1 :]
                    self.assign(part, values[position])
                    del self.pending[depth:]
            case ast.Starred(inner):
                self.assign(inner, containers.of_many(self, LIST, value.with_traits(REPEATED)))

    def holders(self, node: ast.expr) -> list[Cell]:
        """Returns the cells that a rewrite of a write to this expression would give the new tensor."""
        match node:
            case ast.Name(name):
                cells = self.cells_of(name)
                is_own = name in self.state.variables or name in self.scope.local or name in self.scope.nonlocal_names
                return cells if len(cells) == 1 and is_own else []
            case ast.Attribute(owner, name):
                objects = self.quietly(owner).objects
                settable = [obj for obj in objects if isinstance(obj.kind, Instance) and self.peek(obj, name)]
                classes = [obj.kind.cls for obj in settable if isinstance(obj.kind, Instance)]
                frozen = any(
                    self.program.classes.is_frozen(cls) or self.program.classes.intercepts(cls, name) for cls in classes
                )
                return [(settable[0], name)] if len(settable) == len(objects) == 1 and not frozen else []
            case ast.Subscript(owner, index):
                value = self.quietly(owner)
                if len(value.objects) == 1 and value.has(LIST, DICT) and not isinstance(index, ast.Slice):
                    return containers.rebindable(self, next(iter(value.objects)), containers.constant_key(index))
        return []

    def store_holders(self, node: ast.expr) -> list[Cell]:
        """Returns `holders` for a write to a part of a tensor. `x[i][j]` is a part of `x` only if `i` is an integer."""
        if not isinstance(node, ast.Subscript) or self.quietly(node.value).has(LIST, DICT, TUPLE):
            return self.holders(node)
        base = node.value
        while isinstance(base, ast.Subscript) and self.quietly(base.value).has(TENSOR):
            indices = (self.quietly(part) for part in getattr(base.slice, "elts", [base.slice]))
            if any(index.objects or index.atoms != {NUMBER} for index in indices):
                return []
            base = base.value
        return self.holders(base)

    def quietly(self, node: ast.expr) -> Value:
        """Evaluates a part of a target again, which is harmless unless it makes a call."""
        if any(isinstance(part, ast.Call) and last_name(part) != "len" for part in walk(node)):
            return NOTHING
        return self.eval(node)

    def _store(self, target: ast.Subscript, value: Value, *, written: bool = False) -> None:
        depth = len(self.pending)
        self.pending.append(value)
        owner = self.eval(target.value)
        parts = self.index(target, owner)
        del self.pending[depth:]
        buffers = owner.buffers
        key = containers.constant_key(target.slice)
        written_to = buffers
        if parts and parts[0].value.is_text:  # no tensor takes such an index
            written_to = buffers.only(obj for obj in buffers.objects if obj.kind != TENSOR)
        if written_to.objects and not written:
            self._store_in_buffer(target, written_to, parts, value)
        if self.judged and buffers.objects != owner.objects and not written:
            self.ledger.facts[target].on_other = True
        value = (
            containers.elements(self, value) if isinstance(target.slice, ast.Slice) and not buffers.objects else value
        )
        for obj in owner.objects - buffers.objects:
            if isinstance(obj.kind, Instance) and not self.program.classes.is_container(obj.kind.cls):
                self.publish(join_all([holding(obj), value, *(part.value for part in parts)]), doubtful=False)
            else:
                containers.add_key(self, obj, parts[0].value if parts else NOTHING)
                place = target if key == ANY and obj.kind not in (LIST, TUPLE, SEQUENTIAL) else key
                containers.set_item(self, obj, place, value, surely=len(owner.objects) == 1)
                if isinstance(target.slice, ast.Slice):
                    containers.shuffle(self, obj)
        if not owner.objects:
            self.publish(value, doubtful=False)

    def _store_in_buffer(self, target: ast.Subscript, owner: Value, parts: list[Argument], value: Value) -> None:
        is_tensor = self._is_indexed_tensor(target, owner, parts)
        if not is_tensor and owner.has(OPAQUE):  # perhaps a list or a dict, which would hold the value itself
            held = join_all([value, *(part.value.buffers for part in parts if part.value.tensor_like)])
            for obj in owner.objects:
                if obj.kind == OPAQUE:
                    self.put(obj, ANY, held, replace=False)
            self.escape(value, doubtful=True)
            self.overwrite(target, owner.with_traits(0, LIKELY), NOTHING, self.holders(target.value))
            return
        source = tensors.operand(self, value)
        arithmetic.save_indices(self, join(owner, source), parts)
        self.overwrite(target, _as_replaced(target, owner), source, self.store_holders(target), is_tensor=is_tensor)
        self._after_store(target, target, owner, source)

    def _after_store(self, site: ast.AST, target: ast.expr, owner: Value, source: Value) -> None:
        if self.judged:
            self.note_store(site, owner, source)
            self.ledger.stored[site].append(source)
        self._gains_gradient(target, source)

    def _gains_gradient(self, target: ast.expr, source: Value) -> None:
        if source.traits & GRAD and self.grad != "off":
            for obj, key in self.store_holders(target):
                if obj is None:
                    tensors.refine(self, str(key), GRAD)
                elif (held := self.peek(obj, key)) and not held.traits & GRAD:
                    self.put(obj, key, held.with_traits(GRAD), replace=False)

    def _is_indexed_tensor(self, target: ast.Subscript, owner: Value, parts: list[Argument]) -> bool:
        if any(part.value.is_text for part in parts):
            return False
        named = isinstance(target.value, ast.Name) and target.value.id in self.scope.tensors
        only_tensors_take = len(parts) > 1 or any(part.value.has(TENSOR) for part in parts)
        return owner.has(TENSOR) or named or (owner.tensor_like and only_tensors_take)

    def augment(self, node: ast.AugAssign) -> None:
        target = node.target
        current = self.lookup(target.id) if isinstance(target, ast.Name) else self._load_target(target)
        (operand,) = self.eval_all([node.value], current)
        self.line = node.lineno
        if self.judged:
            self.ledger.seen[target].append(current)
        base = self._indexed_tensor(target)
        buffers = current.buffers
        result = NOTHING
        if current.atoms or current.has(TUPLE) or isinstance(node.op, ast.MatMult):  # these make a new value
            rest = current if isinstance(node.op, ast.MatMult) else current.only(current.objects - buffers.objects)
            result = arithmetic.binary(self, node, Argument(rest._replace(atoms=current.atoms), target), operand)
        made = result
        if not isinstance(node.op, ast.MatMult):
            result = join(result, self._augment_others(node, current, operand))
            if buffers.objects and operand.value.only_buffers:
                result = join(result, self._augment_buffer(node, base or buffers, operand, is_store=base is not None))
            elif buffers.objects:
                self.publish(operand.value, doubtful=False)
                result = join(result, buffers)
        if not isinstance(target, ast.Subscript):
            self.assign(target, current if result is NOTHING else result)
        elif base is None and (current.atoms or isinstance(node.op, ast.MatMult)):
            is_any_entry = containers.constant_key(target.slice) == ANY  # what was written is in its entry already
            self._store(target, made if is_any_entry else result, written=True)
        elif base is not None and isinstance(node.op, ast.MatMult):
            self.overwrite(node, base, result)

    def _load_target(self, target: ast.expr) -> Value:
        return self.handlers[type(target)](self, target)

    def _indexed_tensor(self, target: ast.expr) -> Value | None:
        """Returns the tensor that a subscript target is a part of."""
        if not isinstance(target, ast.Subscript):
            return None
        owner = self.quietly(target.value).buffers
        if not owner.objects:
            return None
        parts = [Argument(self.quietly(part)) for part in getattr(target.slice, "elts", [target.slice])]
        return _as_replaced(target, owner) if self._is_indexed_tensor(target, owner, parts) else None

    def _augment_others(self, node: ast.AugAssign, current: Value, operand: Argument) -> Value:
        result = NOTHING
        for obj in current.objects:
            if obj.kind in (LIST, SEQUENTIAL) and isinstance(node.op, ast.Mult):
                containers.repeat(self, obj, node, containers.entries(self, obj))
                containers.take_from(self, obj)
            elif obj.kind in (LIST, SEQUENTIAL, DICT):
                containers.extend(self, obj, operand.value, node, surely=len(current.objects) == 1)
            elif isinstance(obj.kind, Instance | Layer):
                self.publish(join(operand.value, holding(obj)), doubtful=False)
                result = join(result, fresh(OPAQUE, sharing=UNSEEN))
            else:
                continue
            result = join(result, holding(obj))
        if self.judged and current.objects != current.buffers.objects:
            self.ledger.facts[node].on_other = True
        return result

    def _augment_buffer(self, node: ast.AugAssign, target: Value, operand: Argument, *, is_store: bool) -> Value:
        source = tensors.operand(self, operand.value)
        operator = operators.method(arithmetic.METHODS[type(node.op)] + "_")
        if operator and self.grad != "off":
            tensors.save_operands(self, operator, Call([Argument(target), operand]))
        named = isinstance(node.target, ast.Name) and node.target.id in self.scope.tensors
        rebound = self.store_holders(node.target) if is_store else self.holders(node.target)
        target = tensors.taking_floats(self, target, operand.value)
        self.overwrite(node, target, source, rebound, is_tensor=is_store or named or source.tensor_like)
        if is_store:
            self._after_store(node, node.target, target, NOTHING)
        self._gains_gradient(node.target, source)
        gained = source.traits & self.gradient_trait
        return target.only(target.objects).with_traits(gained, REPEATED)

    def call_statement(self, statement: ast.Expr, node: ast.Call) -> None:
        """Runs a call whose result is dropped. If it writes, a rewrite assigns the result to what it wrote."""
        target = self._written_by(node)
        base = self._indexed_tensor(target) if target and is_underscored(last_name(node)) else None
        rebound = (
            []
            if target is None
            else self.store_holders(target)
            if base
            else self.holders(scattered_back(target) or target)
        )
        chain = links(node)
        if len(chain) > 1:
            self.chain.update(dict.fromkeys(chain, node))
            rebound = [] if target is None or self._uses_midway(target, chain) else rebound
        self.statement = statement
        self.line = node.lineno
        value = self.call(node, rebound)
        if self.judged:
            self.ledger.seen[node].append(value)
        if target and base:
            is_copy = last_name(node) == "copy_" and len(node.args) == 1
            source = self.ledger.seen[node.args[0]][-1] if is_copy and self.judged else NOTHING
            self._after_store(node, target, base, source)
        if target and chain:
            self._gains_gradient(scattered_back(target) or target, value)

    def _written_by(self, node: ast.Call) -> ast.expr | None:
        if out := next((keyword.value for keyword in node.keywords if keyword.arg == "out"), None):
            return out
        first = node.args[0] if node.args else None
        if self.module.names.dotted(node.func):
            return first if is_underscored(last_name(node)) or isinstance(first, ast.Name) else None
        if chain := links(node):
            inner = chain[0].func
            return inner.value if isinstance(inner, ast.Attribute) else None
        if isinstance(first, ast.Name) and self.judged:
            callee = self.quietly(node.func) if isinstance(node.func, ast.Name | ast.Attribute) else NOTHING
            kinds = [obj.kind for obj in callee.objects]
            if kinds and all(isinstance(k, Layer) and k.flags and all(flag.node for flag in k.flags) for k in kinds):
                return first
        return None

    def _uses_midway(self, target: ast.expr, chain: list[ast.Call]) -> bool:
        """Whether a later link's arguments may read the tensor, which a rewrite has not yet rebound."""
        root = next(part.id for part in [*walk(target), ast.Name("")] if isinstance(part, ast.Name))
        later = [part for link in chain[1:] for given in (*link.args, *link.keywords) for part in walk(given)]
        if isinstance(target, ast.Attribute):
            methods = {last_name(part) for part in later if isinstance(part, ast.Call)}
            owner = self.function.owner if self.function else None
            own = owner is None or any(self.program.classes.method(owner, name) for name in methods)
            return own or any(isinstance(part, ast.Attribute) and part.attr == target.attr for part in later)
        called = root in self.scope.captured and any(isinstance(part, ast.Call) for part in later)
        return called or any(isinstance(part, ast.Name) and part.id == root for part in later)


def _as_replaced(target: ast.Subscript, owner: Value) -> Value:
    """Returns the tensor that a rewrite of a store replaces. For `x[i][j]` that is all of `x`, and not one row."""
    return owner._replace(piece=None) if isinstance(target.value, ast.Subscript) else owner
