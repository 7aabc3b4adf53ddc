"""Evaluation of expressions."""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, ClassVar

from deinplace.analysis.domain import sketches
from deinplace.analysis.domain.values import (
    A_NUMBER,
    A_TEXT,
    ACTIVATED,
    ANY,
    CLOCK,
    DATA_SIZED,
    DICT,
    FRACTION,
    FROM_DATA,
    HOOKED,
    LEAF_BY_HOOK,
    LIST,
    MAY_BE_ZERO,
    MAY_SKIP,
    NEGATIVE,
    NONE,
    NOTHING,
    OPAQUE,
    REPEATED,
    SHARED,
    SOMETHING_PLAIN,
    TRUE,
    TUPLE,
    UNSEEN,
    Bound,
    Cell,
    Constant,
    External,
    Flag,
    Layer,
    Obj,
    Value,
    atom,
    fresh,
    holding,
    join,
    join_all,
)
from deinplace.analysis.interpreter import attributes, calls, layer_calls, laziness, leaves, method_calls
from deinplace.analysis.limits import LONG_LITERAL
from deinplace.analysis.machine.frame import OUTER, Argument, Call, Frame
from deinplace.analysis.machine.freezing import freeze
from deinplace.analysis.models import arithmetic, containers, escapes, externals
from deinplace.records.reasons import ReasonKind
from deinplace.symbols.activations import activated_layers
from deinplace.symbols.definitions import FLAG_NAME, FunctionNode
from deinplace.syntax.spelling import last_name
from deinplace.syntax.trees import children, walk
from deinplace.torchfacts.tables import METADATA

_COUNTS_LAYERS = re.compile("layers?$|blocks?$|stages$|depth")
# Calls that use a tensor's shape, dtype or device, and not its values.
_SHAPE_METHODS = frozenset({"size", "dim", "numel", "new_zeros", "new_ones", "new_empty", "new_full", "new_tensor"})
_SHAPE_OF_ARGUMENT = frozenset(
    {"len", "isinstance", "zeros_like", "ones_like", "empty_like", "rand_like", "randn_like"}
)
_LEAVE_GRAPH = frozenset({"item", "detach", "tolist", "argmax", "argmin", "argsort"})
_REFLECTION = {atom(External(f"builtins.{name}")): name for name in ("getattr", "setattr")}


class Evaluator(Frame):
    handlers: ClassVar[dict[type, Callable[[Any, Any], Value]]]

    def eval(self, node: ast.expr) -> Value:
        self.line = node.lineno
        value = self.handlers.get(type(node), Evaluator._unknown)(self, node)
        if self.judged:
            self.ledger.seen[node].append(value)
        return value

    def invoke(self, callee: Value, call: Call) -> Value:
        return layer_calls.invoke(self, callee, call) if callee.objects else calls.invoke(self, callee, call)

    def escape(self, value: Value, *, doubtful: bool) -> None:
        if value.only_buffers and not value.atoms:
            return
        sketch = freeze(self, value)
        self.program.memo.note_escape(sketches.contents(sketch))
        if self.program.sightings.is_first_escape(sketch):
            escapes.exercise(self, value, UNSEEN if doubtful else SHARED)

    def eval_shape(self, node: ast.expr) -> Value:
        if not isinstance(node, ast.Name):
            return self.eval(node)
        return self.lookup(node.id, only_shape=True)

    def eval_all(self, nodes: Iterable[ast.expr], first: Value | None = None) -> list[Argument]:
        """Evaluates operands in order. Each stays pending meanwhile, since a later one may write to it."""
        depth = len(self.pending)
        if first:
            self.pending.append(first)
        arguments = []
        for node in nodes:
            inner = node.value if isinstance(node, ast.Starred) else node
            if inner is not node:
                self.drain(inner)
            value = self.eval(inner)
            if value.objects:
                self.pending.append(value)
            arguments.append(Argument(value, inner, inner is not node))
        del self.pending[depth:]
        return arguments

    def drain(self, node: ast.expr, *, stepwise: bool = False) -> None:
        """Notes that an expression that is about to be evaluated is read to its end."""
        self.drained.update(laziness.drained(node, stepwise=stepwise))

    def index(self, node: ast.Subscript, owner: Value | None = None) -> list[Argument]:
        parts = self.eval_all(node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice], owner)
        for part in parts if self.judged else ():
            if part.node and part.value.has(LIST) and containers.may_be_empty(self, part.value):
                self.ledger.seen[part.node].append(part.value.with_traits(MAY_BE_ZERO))
        return parts

    def flagged(self, name: str, node: ast.expr, value: Value) -> Value:
        """Returns a flag for a `True` that is given a name like `inplace`, and else the value itself."""
        if isinstance(node, ast.Constant) and value == TRUE and FLAG_NAME.search(name):
            return atom(Flag(node if self.judged else None))
        return value

    # Conditions

    def test(self, node: ast.expr) -> bool | None:
        """Returns the condition's truth, where that is the same on every path."""
        match node:
            case ast.UnaryOp(ast.Not(), inner):
                truth = self.test(inner)
                return None if truth is None else not truth
            case ast.Compare(left, [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]):
                value = self.eval_shape(left)
                if value.atoms == NONE.atoms and not value.objects:
                    return isinstance(op, ast.Is)
                never = value.atoms and not value.objects and all(_is_something(item) for item in value.atoms)
                return isinstance(op, ast.IsNot) if never or _is_torch_layer(value) else None
        value = self.eval(node)
        self.ask(value)
        flags = [item for item in value.atoms if isinstance(item, Flag)]
        self.doubt(flags, ReasonKind.FLAG_IS_TESTED())
        truths = {bool(item.value) if isinstance(item, Constant) else None for item in value.atoms}
        return truths.pop() if len(truths) == 1 and not value.objects else None

    def either(self, test: ast.expr, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        """Takes the branches that the condition allows, and joins those that do not leave the block."""
        truth = self.test(test)
        if truth is not None:
            return then() if truth else otherwise()
        before, guards = self.state, self.guards
        result, ends = NOTHING, []
        for taken, branch in ((True, then), (False, otherwise)):
            self.state, self.live = before.copy() if taken else before, True
            self.guards = self._guards(test, taken)
            self.narrow(test, taken)
            result = join(result, branch())
            ends += self.live_states()
            self.guards = guards
        self.resume(ends)
        return result

    def _guards(self, test: ast.expr, taken: bool) -> frozenset[Flag] | None:
        """Returns the flags that a branch runs under. A write under `if inplace:` belongs to that flag."""
        if isinstance(test, ast.UnaryOp) and isinstance(test.op, ast.Not):
            return self._guards(test.operand, not taken)
        if taken and isinstance(test, ast.Name | ast.Attribute) and FLAG_NAME.search(last_name(test)):
            return frozenset(item for item in self.eval(test).atoms if isinstance(item, Flag))
        return self.guards

    def narrow(self, test: ast.expr, truth: bool) -> None:
        """Drops from a variable what a test for `None`, or for being a leaf, rules out."""
        match test:
            case ast.BoolOp(ast.And(), [ast.Attribute(ast.Name(name), "is_leaf"), *_]) if not truth:
                if value := self.state.variables.get(name):
                    self.state.variables[name] = value.with_traits(0, LEAF_BY_HOOK)
            case ast.UnaryOp(ast.Not(), inner):
                self.narrow(inner, not truth)
            case ast.Compare(ast.Name(name), [ast.Is() | ast.IsNot() as op], [ast.Constant(None)]):
                if (value := self.state.variables.get(name)) and isinstance(op, ast.Is) == truth:
                    self.state.variables[name] = NONE
                elif value and (value.objects or value.atoms != NONE.atoms):
                    self.state.variables[name] = value._replace(atoms=value.atoms - NONE.atoms)

    # Expressions

    def _constant(self, node: ast.Constant) -> Value:
        if node.value is None or isinstance(node.value, bool | str):
            return _literal(node.value)
        if isinstance(node.value, float):
            return A_NUMBER.with_traits(FRACTION)
        if isinstance(node.value, int):
            return A_NUMBER if node.value else A_NUMBER.with_traits(MAY_BE_ZERO)
        return SOMETHING_PLAIN

    def _attribute(self, node: ast.Attribute) -> Value:
        owner = self.eval_shape(node.value) if node.attr in METADATA else self.eval(node.value)
        self.program.sightings.note_use(node, owner)
        value = attributes.load(self, owner, node.attr)
        value = fresh(OPAQUE, sharing=UNSEEN) if value is NOTHING else value
        return value.with_traits(MAY_BE_ZERO) if _COUNTS_LAYERS.search(node.attr) and value.only_buffers else value

    def _subscript(self, node: ast.Subscript) -> Value:
        owner = self.eval(node.value)
        return arithmetic.subscript(self, node, owner, self.index(node, owner))

    def _binary(self, node: ast.BinOp) -> Value:
        chain = [node]
        while isinstance(chain[-1].left, ast.BinOp):  # long sums nest to the left
            chain.append(chain[-1].left)
        left = Argument(self.eval(chain[-1].left), chain[-1].left)
        for link in reversed(chain):
            (right,) = self.eval_all([link.right], left.value)
            left = Argument(arithmetic.binary(self, link, left, right), link)
            if self.judged and link is not node:
                self.ledger.seen[link].append(left.value)
        return left.value

    def _boolean(self, node: ast.BoolOp) -> Value:
        result = self.eval(node.values[0])
        for operand in node.values[1:]:
            self.ask(result)
            skipped = self.state.copy()
            if isinstance(node.op, ast.Or):
                result = result._replace(atoms=result.atoms - NONE.atoms)
            result = join(result, self.eval(operand))
            self.state.absorb(skipped, self.initial)
        return result

    def _compare(self, node: ast.Compare) -> Value:
        with self._dead_end(node.left, *node.comparators):
            operands = self.eval_all([node.left, *node.comparators])
        return arithmetic.comparison(self, node, [item.value for item in operands])

    @contextmanager
    def _dead_end(self, *nodes: ast.expr) -> Iterator[None]:
        """Forgets what a block saves. Backward never reaches what only feeds a comparison or leaves the graph."""
        computes = self.judged and any(isinstance(node, ast.Call | ast.BinOp) for node in nodes)
        saved = self.state.saved.copy() if computes else None
        yield
        if saved is not None:
            self.state.saved = saved

    def _sequence(self, node: ast.List | ast.Tuple | ast.Set) -> Value:
        items = self.eval_all(node.elts)
        return containers.make(self, TUPLE if isinstance(node, ast.Tuple) else LIST, items, node)

    def _dict(self, node: ast.Dict) -> Value:
        keys = self.eval_all(key for key in node.keys if key and not isinstance(key, ast.Constant))
        items = self.eval_all(node.values)
        is_table = len(items) > LONG_LITERAL and all(map(_is_other_name, node.keys))
        entries = join_all(item.value for item in items).with_traits(REPEATED) if is_table else NOTHING
        if is_table and not any(isinstance(item, Flag) for item in entries.atoms):
            return containers.of_many(self, DICT, entries, is_filled=True)
        result = containers.make(self, DICT)
        (obj,) = result.objects
        containers.add_key(self, obj, join_all(given.value for given in keys))
        for key, item in zip(node.keys, items, strict=True):
            if key is None:
                containers.extend(self, obj, item.value, item.node)
            else:
                name = key.value if isinstance(key, ast.Constant) and isinstance(key.value, str) else ""
                containers.append(self, obj, name or key, self.flagged(name, item.node or key, item.value))
        return result

    def _comprehension(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Value:
        names = {part.id for loop in node.generators for part in walk(loop.target) if isinstance(part, ast.Name)}
        hidden = {name: (self.state.variables.get(name), self.state.stale.get((None, name))) for name in names}
        result = containers.make(self, DICT if isinstance(node, ast.DictComp) else LIST)
        (obj,) = result.objects
        filtered = any(loop.ifs for loop in node.generators)
        is_lazy = isinstance(node, ast.GeneratorExp) and node not in self.drained
        traits, may_be_empty = DATA_SIZED if filtered else 0, filtered or is_lazy
        if is_lazy:
            self.read_variables_later(sorted(_variables_in(node) - names))
        skipped = [self.state.copy()] if _may_have_effects(node) else []
        for phase in ("first", "later"):  # twice, to see whether entries repeat
            self.program.budget.spend()
            for loop in node.generators:
                self.drain(loop.iter)
                source = self.eval(loop.iter)
                may_be_empty |= self.may_skip(loop.iter, source)
                traits |= source.traits & FROM_DATA
                self.state.variables.update({name: NOTHING for name in names if name not in self.state.variables})
                self.assign(loop.target, containers.elements(self, source))
                self.eval_all(loop.ifs)
            parts = [node.key, node.value] if isinstance(node, ast.DictComp) else [node.elt]
            *keys, entry = (given.value for given in self.eval_all(parts))
            containers.add_key(self, obj, join_all(keys))
            containers.append(self, obj, node, entry, surely=phase == "first" and not may_be_empty)
        if may_be_empty and skipped:
            self.resume(self.live_states() + skipped)
        for name, (value, marks) in hidden.items():
            self.state.variables.pop(name, None)
            self.state.stale.pop((None, name), None)
            self.state.variables.update({name: value} if value else {})
            self.state.stale.update({(None, name): marks} if marks else {})
        return result.with_traits(traits)

    def may_skip(self, node: ast.expr, source: Value) -> bool:
        """Whether a loop over the value may take no step.

        Sizes and step counts that are passed in are taken not to be zero. A constructor's number of layers may be.
        """
        if not (isinstance(node, ast.Call) and last_name(node) == "range" and len(node.args) == 1):
            return containers.may_be_empty(self, source)
        if isinstance(node.args[0], ast.Constant):
            return not node.args[0].value
        return bool(source.traits & MAY_SKIP or source.objects or (self.function and self.function.builds_layers))

    def closure(self, node: FunctionNode) -> Value:
        function = self.module.function(node, outer=self.function)
        for default in function.defaults.values():
            if not isinstance(default, ast.Constant) and self.function:
                self.keep(self.eval(default), doubtful=False)
        if self.function is None:
            return atom(function)
        if self.outer is not NOTHING:
            self.captured.children[OUTER] = self.outer
        return self.new(Bound(function), {OUTER: holding(self.captured)})

    def _named(self, node: ast.NamedExpr) -> Value:
        value = self.eval(node.value)
        self.bind(node.target.id, value)
        return value

    def _read_parts(self, node: ast.JoinedStr | ast.FormattedValue | ast.Slice) -> Value:
        sign = 0
        for part in self._parts(node):
            self.read_all(part.value)
            sign |= part.value.traits & NEGATIVE
        return SOMETHING_PLAIN.with_traits(sign) if isinstance(node, ast.Slice) else A_TEXT

    def _unknown(self, node: ast.expr) -> Value:
        """Evaluates syntax that has no case here, which may hold its parts or evaluate them later."""
        self.read_variables_later(sorted(_variables_in(node)))
        return externals.unknown(self, Call(self._parts(node)))

    def _parts(self, node: ast.expr) -> list[Argument]:
        return self.eval_all(part for part in children(node) if isinstance(part, ast.expr))

    def _yield(self, node: ast.Yield | ast.YieldFrom) -> Value:
        value = self.eval(node.value) if node.value else NONE
        value = containers.elements(self, value) if isinstance(node, ast.YieldFrom) else value
        self.keep(value, doubtful=False)
        self.yielded = join(self.yielded, value)
        self.suspended_at = next(CLOCK)
        self.yields_without_grad |= self.grad in ("off", "either")
        return fresh(OPAQUE, sharing=UNSEEN)

    # Calls

    def call(self, node: ast.Call, rebound: Sequence[Cell] = ()) -> Value:
        """Evaluates a call. `rebound` is where its result would go, if it is a link of a statement that writes."""
        func, name = node.func, last_name(node.func)
        written = len(self.written)
        for argument in node.args if name in laziness.EAGER else ():
            self.drain(argument)
        if isinstance(func, ast.Attribute) and method_calls.is_super(func.value, self.function):
            self.program.sightings.note_use(func, NOTHING)
            return self._call_inherited(node, name)
        if isinstance(func, ast.Attribute):
            owner = self._receiver(func.value, name, rebound)
            self.program.sightings.note_use(func, owner)
            call = self._arguments(node, name, owner, rebound)
            result = method_calls.call_method(self, Argument(owner, func.value), name, call)
            call = call.after(Argument(owner.buffers, func.value))
        else:
            callee = self.eval(func)
            self.program.sightings.note_use(func, callee)
            call = self._arguments(node, name, None, rebound)
            reflects = _REFLECTION.get(callee) if len(call.positional) > 1 else None
            result = attributes.call_reflection(self, reflects, call) if reflects else self.invoke(callee, call)
        if name in laziness.LAZY and node not in self.drained:
            sources = owner if isinstance(func, ast.Attribute) else join_all(call.values)
            if name in laziness.COMPUTING or not sources.only_buffers:
                self.keep(sources, doubtful=False)
            containers.take_from(self, *result.objects)  # an iterator may be used up before its last loop
        if self.judged:
            self._note_sharing(node, call, result, self.written[written:])
        if result is NOTHING:
            return fresh(OPAQUE, sharing=UNSEEN)
        result = leaves.by_name(self, node, call, result)
        if self.judged and name[:1].isupper() and node in self.module.remembered(activated_layers).calls:
            result = result.with_traits(ACTIVATED)
        return result.with_traits(HOOKED) if name in self.module.backward_hooked else result

    def _receiver(self, node: ast.expr, method: str, rebound: Sequence[Cell]) -> Value:
        if method in _SHAPE_METHODS:
            return self.eval_shape(node)
        if method in _LEAVE_GRAPH:
            with self._dead_end(node):
                return self.eval(node)
        if not (isinstance(node, ast.Call) and node in self.chain):
            return self.eval(node)
        value = self.call(node, rebound)
        self.ledger.seen[node] += [value] if self.judged else []
        return value

    def _call_inherited(self, node: ast.Call, name: str) -> Value:
        method = self.function
        while method and not method.owner:
            method = method.outer
        call = self._arguments(node, name, None, ())
        if not (method and method.owner and method.positional):
            return self.invoke(NOTHING, call)
        return method_calls.call_inherited(self, self.lookup(method.positional[0].arg), method.owner, name, call)

    def _arguments(self, node: ast.Call, name: str, owner: Value | None, rebound: Sequence[Cell]) -> Call:
        if name in _SHAPE_OF_ARGUMENT and node.args and isinstance(node.args[0], ast.Name):
            given = [Argument(self.eval_shape(node.args[0]), node.args[0])]
            given += self.eval_all([*node.args[1:], *(keyword.value for keyword in node.keywords)])
        else:
            given = self.eval_all([*node.args, *(keyword.value for keyword in node.keywords)], owner)
        self.line = node.func.end_lineno or node.lineno
        call = Call([], node=node, rebound=rebound)
        for argument in given[: len(node.args)]:
            counts = {containers.length(self, obj) for obj in argument.value.objects} if argument.starred else set()
            if len(counts) == 1 and (count := counts.pop()) is not None and not argument.value.atoms:
                call.positional += map(Argument, containers.unpack(self, argument.value, count))
            else:
                call.positional.append(argument)
        if name == "setdefault" and len(node.args) == 2 and isinstance(node.args[0], ast.Constant):
            call.positional[-1] = Argument(self.flagged(str(node.args[0].value), node.args[1], given[1].value))
        for keyword, argument in zip(node.keywords, given[len(node.args) :], strict=True):
            if keyword.arg:
                value = self.flagged(keyword.arg, keyword.value, argument.value)
                call.keywords[keyword.arg] = argument if value is argument.value else Argument(value, argument.node)
            else:
                self._spread_keywords(call, argument.value)
        return call

    def _spread_keywords(self, call: Call, mapping: Value) -> None:
        for obj in mapping.objects:
            keys: list[Hashable] = self.keys(obj) if obj.kind == DICT else [ANY]
            for key in keys:
                value = self.load(obj, key) or self._any_entry(obj)
                if isinstance(key, str) and key != ANY:
                    earlier = call.keywords.get(key, Argument(NOTHING))
                    call.keywords[key] = Argument(join(earlier.value, value))
                    call.optional |= {key}
                else:
                    call.more_keywords = join(call.more_keywords, value)

    def _any_entry(self, mapping: Obj) -> Value:
        self.read_all(holding(mapping))
        return fresh(OPAQUE).with_doubtful(self.tensors_in(holding(mapping)))

    def _note_sharing(self, node: ast.Call, call: Call, result: Value, written: list[Value]) -> None:
        reached = join_all([*written, result])
        changed = self.reachable(reached) if reached.objects or reached.doubtful else reached.objects
        shares = (node, True) in self.ledger.uncopyable or any(o.home or o.sharing == SHARED for o in result.objects)
        shares |= not result.objects.isdisjoint(self.state.kept.objects)
        for argument in (*call.positional, *call.keywords.values()):
            if argument.node and not changed.isdisjoint(argument.value.objects):
                self.ledger.uncopyable.add((argument.node, False))
            if not shares and not result.objects.isdisjoint(argument.value.objects):
                shares = self.state.holds(result.objects)
        if shares:
            self.ledger.uncopyable.add((node, True))


@lru_cache(maxsize=1 << 10, typed=True)
def _literal(value: bool | str | None) -> Value:
    return atom(Constant(value))


def _variables_in(node: ast.AST) -> set[str]:
    return {part.id for part in walk(node) if isinstance(part, ast.Name)}


def _is_other_name(key: ast.expr | None) -> bool:
    return isinstance(key, ast.Constant) and not FLAG_NAME.search(str(key.value))


def _is_torch_layer(value: Value) -> bool:
    layers = (isinstance(obj.kind, Layer) and obj.kind.name for obj in value.objects)
    return bool(value.objects) and not value.atoms and all(layers)


def _is_something(item: Hashable) -> bool:
    return item != Constant(None) and not isinstance(item, str) and item != Flag(None)


Evaluator.handlers = {
    ast.Constant: Evaluator._constant,
    ast.Name: lambda self, node: self.lookup(node.id),
    ast.Attribute: Evaluator._attribute,
    ast.Subscript: Evaluator._subscript,
    ast.Call: Evaluator.call,
    ast.BinOp: Evaluator._binary,
    ast.UnaryOp: lambda self, node: arithmetic.unary(self, node, self.eval(node.operand)),
    ast.BoolOp: Evaluator._boolean,
    ast.Compare: Evaluator._compare,
    ast.IfExp: lambda self, node: self.either(node.test, lambda: self.eval(node.body), lambda: self.eval(node.orelse)),
    ast.Dict: Evaluator._dict,
    **dict.fromkeys((ast.JoinedStr, ast.FormattedValue, ast.Slice), Evaluator._read_parts),
    ast.Lambda: Evaluator.closure,
    ast.NamedExpr: Evaluator._named,
    **dict.fromkeys((ast.Await, ast.Starred), lambda self, node: self.eval(node.value)),
    **dict.fromkeys((ast.List, ast.Tuple, ast.Set), Evaluator._sequence),
    **dict.fromkeys((ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp), Evaluator._comprehension),
    **dict.fromkeys((ast.Yield, ast.YieldFrom), Evaluator._yield),
}


def _may_have_effects(node: ast.expr) -> bool:
    return any(isinstance(part, ast.Call | ast.NamedExpr) for part in walk(node))
