"""Interprets statements: branches meet, loops settle, and tests narrow what they test."""

from __future__ import annotations

import ast

from deinplace.legacy.inference import arithmetic, library
from deinplace.legacy.inference.calls import Caller
from deinplace.legacy.inference.expressions import Environment, either, path_of
from deinplace.legacy.inference.facts import Namespace
from deinplace.legacy.inference.program import ProjectInference
from deinplace.legacy.inference.values import INTEGRAL, NONE, NOTHING, UNKNOWN, OldValue, join, list_of
from deinplace.syntax.names import imported

_MOST_ROUNDS = 4


def meet(*environments: Environment | None) -> Environment | None:
    """Joins the variables of several paths. None stands for a path that never gets here."""
    live = [env for env in environments if env is not None]
    if not live:
        return None
    merged = dict(live[0])
    for env in live[1:]:
        merged = {path: value for path, value in merged.items() if "." not in path or path in env}
        for path, value in env.items():
            if path in merged or "." not in path:
                merged[path] = join(merged.get(path, NOTHING), value)
    return merged


class Activation(Caller):
    """Runs the statements of one module, class body or call."""

    def __init__(self, program: ProjectInference, scope: Namespace) -> None:
        super().__init__(program, scope)
        self._result = NOTHING
        self._breaks: list[Environment] = []
        self._continues: list[Environment] = []

    def run(self, arguments: Environment) -> OldValue:
        for name, value in arguments.items():
            self._bind(name, value)
        if self._block(self.scope.node.body, self.env) is not None:
            self._result = join(self._result, NONE)
        elif self._result.kind == "nothing" and not self.program.hopeful:
            self._result = UNKNOWN
        return self._result if self.yielded is None else list_of(self.yielded)

    def _block(self, body: list[ast.stmt], env: Environment | None) -> Environment | None:
        if env is None:
            return None
        self.env = dict(env)
        for statement in body:
            if (env := self._statement(statement)) is None:
                return None
            self.env = env
        return self.env

    def _statement(self, node: ast.stmt) -> Environment | None:
        match node:
            case ast.Assign():
                self._assignment(node)
            case ast.AnnAssign(value=ast.expr() as value):
                self.assign(node.target, self.evaluate(value))
            case ast.AugAssign():
                self._update(node)
            case ast.Return():
                result = self.evaluate(node.value) if node.value else NONE
                self.program.escape(result)
                self._result = join(self._result, result)
                return None
            case ast.If():
                return self._branches(node)
            case ast.For() | ast.AsyncFor() | ast.While():
                return self._loop(node)
            case ast.Break() | ast.Continue():
                (self._breaks if isinstance(node, ast.Break) else self._continues).append(self.env)
                return None
            case ast.With() | ast.AsyncWith():
                for item in node.items:
                    manager = self.evaluate(item.context_expr)
                    if item.optional_vars:
                        self.assign(item.optional_vars, manager if manager.ref == library.TEXT_FILE else UNKNOWN)
                return self._block(node.body, self.env)
            case ast.Try():
                before = dict(self.env)
                tried = self._block(node.body, before)
                ends = [self._block(handler.body, meet(before, tried)) for handler in node.handlers]
                after = meet(self._block(node.orelse, tried), *ends)
                final = self._block(node.finalbody, after or before)
                return None if after is None else final
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                self._definition(node)
            case _:
                for child in ast.iter_child_nodes(node):
                    if isinstance(child, ast.expr):
                        self.evaluate(child)
                if isinstance(node, ast.Assert):
                    self.narrow(node.test, True)
                elif isinstance(node, ast.Raise):
                    return None
        return self.env

    def _assignment(self, node: ast.Assign) -> None:
        value = self.evaluate(node.value)
        for target in node.targets:
            self.assign(target, value)
            match target, node.value:
                case (
                    ast.Tuple(elts=sizes),
                    ast.Call(func=ast.Attribute(value=owner, attr="size"), args=[]) | ast.Attribute(owner, "shape"),
                ) if not any(isinstance(size, ast.Starred) for size in sizes):
                    self._has_rank(owner, len(sizes))
                case ast.Attribute(value=owner, attr="volatile"), flag if self.wrapped_era:
                    self.refine(owner, volatile=library.flag_text(flag))
                case ast.Tuple(), _:
                    self.facts.iterated.add(node.value)

    def _has_rank(self, node: ast.expr, rank: int) -> None:
        node = node.value if isinstance(node, ast.Attribute) and node.attr == "data" else node
        if (path := path_of(node)) and (value := self.env.get(path)) and value.kind in ("tensor", "unknown"):
            self.env[path] = value._replace(rank=rank if value.rank is None else value.rank)

    def _update(self, node: ast.AugAssign) -> None:
        before, operand = self.evaluate(node.target), self.evaluate(node.value)
        after = self.operation(node, before, operand)
        if before.kind == "tensor":
            self.facts.use(before, "written")
            if after.kind == "tensor" and not before.single:
                after = after._replace(rank=before.rank, last=before.last, strided=before.strided)
        self.facts.note(node, after)
        self.assign(node.target, after)

    def assign(self, target: ast.expr, value: OldValue) -> None:
        match target:
            case ast.Name():
                self._bind(target.id, value)
            case ast.Tuple() | ast.List():
                self._unpack(target.elts, value)
            case ast.Starred():
                self.assign(target.value, list_of(value))
            case ast.Attribute():
                self._set_attribute(target, value)
            case ast.Subscript():
                self._set_item(target, value)

    def _bind(self, name: str, value: OldValue) -> None:
        for path in [path for path in self.env if path.startswith(f"{name}.")]:
            del self.env[path]
        if value.kind == "unknown" and (shown := self.scope.shown.get(name)):
            value = value._replace(
                kind=shown.kind,
                wrap=value.wrap if shown.grad else None,
                dtype=value.dtype or shown.dtype,
                grad=value.grad and shown.grad,
            )
        if name in self.scope.plain and value.kind in ("tensor", "unknown") and value.wrap is None:
            value = value._replace(kind="tensor", wrap="data", grad=False)
        if name in self.scope.losses and value.kind == "tensor":
            value = value._replace(single=True)
        self.env[name] = value
        home: Namespace = self.scope
        while name not in home.bound and home.parent:
            home = home.parent
        if name in home.bound and (
            home is not self.scope or home.children or not isinstance(home.node, ast.FunctionDef)
        ):
            self.program.store(home, name, value)

    def _unpack(self, targets: list[ast.expr], value: OldValue) -> None:
        starred = any(isinstance(target, ast.Starred) for target in targets)
        if value.items is not None and len(value.items) == len(targets) and not starred:
            parts = list(value.items)
        else:
            parts = [arithmetic.iterated(value, self.facts, self.wrapped_era)] * len(targets)
        for target, part in zip(targets, parts, strict=True):
            self.assign(target, part)

    def _set_attribute(self, target: ast.Attribute, value: OldValue) -> None:
        owner = self.evaluate(target.value)
        self.program.escape(value)
        if target.attr == "requires_grad":
            self.facts.use(owner, "written")
            if path_of(target.value) and owner.kind == "tensor":
                self.assign(target.value, owner._replace(grad=True))
        elif owner.kind in ("object", "class", "module") and isinstance(owner.ref, Namespace):
            self.program.store(owner.ref, target.attr, value)
            if path := path_of(target):
                self.env[path] = value
            self.learns |= any(v.kind in ("tensor", "unknown") and v.grad and not v.volatile for v in value.leaves())
        else:
            self.facts.use(value, "written")  # it is out of sight from here on

    def _set_item(self, target: ast.Subscript, value: OldValue) -> None:
        owner = self.evaluate(target.value)
        self.subscript(owner, target)
        self.program.escape(value)
        if owner.kind in ("sequence", "mapping"):
            added = value.contents() if isinstance(target.slice, ast.Slice) else value
            self.assign(target.value, list_of(join(owner.contents(), added), owner.kind))
            return
        self.facts.use(owner, "written")
        if owner.kind == "tensor" and owner.wrap != "data" and path_of(target.value):
            lineage = arithmetic.derived(owner, value) if owner.dtype not in INTEGRAL else owner
            natural = owner.natural and value.natural
            wrap = "made" if lineage.wrap == "data" else lineage.wrap
            self.assign(
                target.value, owner._replace(wrap=wrap, grad=lineage.grad, natural=natural, volatile=lineage.volatile)
            )

    def _branches(self, node: ast.If) -> Environment | None:
        self.evaluate(node.test)
        before, ends = self.env, []
        for holds, body in ((True, node.body), (False, node.orelse)):
            self.env = dict(before)
            self.narrow(node.test, holds)
            ends.append(self._block(body, self.env))
        merged, (if_true, if_false) = meet(*ends), ends
        if merged and if_true and if_false:
            merged |= {p: either(node.test, if_true[p], if_false[p]) for p in if_true if p in if_false}
        return merged

    def _loop(self, node: ast.For | ast.AsyncFor | ast.While) -> Environment | None:
        item = None if isinstance(node, ast.While) else self.item_of(node.iter, self.evaluate(node.iter))
        outer = self._breaks, self._continues
        self._breaks, self._continues = [], []
        first = entry = self.env
        for number in range(_MOST_ROUNDS + 1):
            self.env = dict(entry)
            if isinstance(node, ast.While):
                self.evaluate(node.test)
            else:
                self.assign(node.target, self._or_unknown(item or UNKNOWN))
            last = meet(self._block(node.body, self.env), *self._continues)
            following = meet(entry, last) or entry
            if all(entry.get(path, value) == value for path, value in following.items()) and (
                number or len(following) == len(entry)
            ):
                entry = following
                break
            if number >= _MOST_ROUNDS - 1:
                following = {p: v if entry.get(p) == v else join(v, UNKNOWN) for p, v in following.items()}
            entry = following
        # A constant that the loop fills with volatile values is volatile after it.
        filled = {path: value for path, value in (last or {}).items() if path in first and not first[path].grad}
        entry = entry | {
            path: entry[path]._replace(volatile=value.volatile)
            for path, value in filled.items()
            if path in entry and value.kind == "tensor" and value.volatile
        }
        breaks = self._breaks
        self._breaks, self._continues = outer
        return meet(self._block(node.orelse, entry), *breaks)

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for name, dotted in imported(node):
            if name != "*":
                self._bind(name, self.program.imported(self.scope.path, dotted))
                continue
            package = dotted[:-1] if not dotted[:-1].strip(".") else dotted[:-2]
            source = self.program.modules.get(self.program.family.resolve(self.scope.path, package) or self.scope.path)
            stars = self.program.stars.setdefault(self.scope, [])
            if source and source not in stars:
                self.program.load(source)
                stars.append(source)

    def _definition(self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef) -> None:
        scope = self.facts.scopes[node]
        if isinstance(node, ast.ClassDef):
            scope.bases = [self.evaluate(base) for base in node.bases]
            for base in scope.bases:
                if isinstance(base.ref, Namespace) and scope not in base.ref.subclasses:
                    base.ref.subclasses.append(scope)
            Activation(self.program, scope).run({})
        else:
            for default in filter(None, (*node.args.defaults, *node.args.kw_defaults)):
                self.program.escape(self.evaluate(default))
        self._bind(node.name, OldValue("class" if isinstance(node, ast.ClassDef) else "function", ref=scope))

    def narrow(self, test: ast.expr, holds: bool) -> None:
        match test:
            case ast.UnaryOp(op=ast.Not()):
                self.narrow(test.operand, not holds)
            case ast.BoolOp() if isinstance(test.op, ast.And) == holds:
                for part in test.values:
                    self.narrow(part, holds)
            case ast.Compare(
                left=ast.Call(func=ast.Attribute(value=owner, attr="dim" | "ndimension")),
                ops=[ast.Eq() | ast.NotEq() as op],
                comparators=[ast.Constant(value=int(rank))],
            ) if rank and isinstance(op, ast.Eq) == holds:
                self._has_rank(owner, rank)
            case ast.Compare(
                left=ast.Call(func=ast.Name(id="type"), args=[file]),
                ops=[ast.Eq() | ast.Is() | ast.NotEq() | ast.IsNot() as op],
                comparators=[cls],
            ):
                self._narrow_type(file, self.facts[cls], isinstance(op, ast.Eq | ast.Is) == holds)
            case ast.Call(func=ast.Name(id="isinstance"), args=[file, cls]):
                self._narrow_type(file, self.facts[cls], holds)
            case ast.Call(args=[file]) if self.facts[test.func].ref == "torch.is_tensor":
                self._narrow_type(file, OldValue("external", ref="torch.Tensor"), holds)

    def _narrow_type(self, file: ast.expr, classes: OldValue, holds: bool) -> None:
        path = path_of(file)
        if not path or not (value := self.env.get(path)):
            return
        names = [str(cls.ref) for cls in classes.leaves()]
        variable = all(name in library.VARIABLE for name in names)
        tensor_classes = [name.startswith("torch.") and name.endswith(("Tensor", "Variable")) for name in names]
        if not holds:
            if variable and value.kind in ("tensor", "unknown"):
                self.env[path] = value._replace(wrap="data", grad=False, volatile="")
        elif all(tensor_classes):
            # Today a Variable passes a test for a tensor too, so that test proves nothing about the graph.
            tensor = value._replace(kind="tensor", wrap="variable" if variable else value.wrap)
            self.env[path] = tensor if value.kind in ("tensor", "unknown") else NOTHING
        elif not any(tensor_classes) and not any(name.endswith("Parameter") for name in names):
            if value.kind == "tensor":
                self.env[path] = NOTHING
            elif value.kind == "unknown":
                cls = classes.ref if classes.kind == "class" else None
                self.env[path] = OldValue("object", ref=cls) if cls else UNKNOWN
