"""Which of the calls that gave lists on Python 2 can do without one."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from deinplace.legacy.old_file import OldFile
from deinplace.legacy.patterns.names import is_builtin, project_defines, tests_python
from deinplace.legacy.python2.lists import ITERATORS, VIEWS, list_maker
from deinplace.legacy.rulings import Ruling
from deinplace.legacy.signs import last_name, words

_READ_ONCE = words(
    "list tuple set frozenset dict OrderedDict Counter deque sorted sum any all min max join extend update reduce "
    "zip map filter product"
)
_PASS_ON = words("enumerate iter tqdm chain")
_TAKE_A_RANGE = words("reversed array asarray sample choice permutation DataParallel plot")
_PURE = words("int float str len")


def list_makers(file: OldFile) -> Iterator[ast.Call]:
    """Yields the calls of `map`, `filter`, `zip`, `range` and a dictionary's views."""
    for call in file.each(ast.Call):
        if not (name := list_maker(call)) or tests_python(file, call):
            continue
        if isinstance(call.func, ast.Attribute):
            kind = file.facts[call.func.value].kind
            may_be_own = project_defines(file, f"def {name}(")
            if kind == "mapping" or (kind in ("unknown", "external") and not may_be_own):
                yield call
        elif is_builtin(file, name):
            yield call


def as_list(file: OldFile, call: ast.Call) -> Ruling:
    says, first = "gave a list on Python 2", next(iter(call.args), None)
    if list_maker(call) == "map" and isinstance(first, ast.Constant):
        return file.report(call, says, "use `list(itertools.zip_longest(...))`", raises=True)
    filters_text = first and (ast.unparse(first).startswith("str.") or file.facts[call.args[-1]].kind == "text")
    if list_maker(call) == "filter" and filters_text:
        return file.rewrite(call, '"".join({self})', "gave a string on Python 2")
    return file.rewrite(call, "list({self})", says)


def does_without_list(file: OldFile, node: ast.expr, call: ast.Call) -> bool:
    """Whether the lazy result of `call` serves as well at `node`."""
    maker = list_maker(call)
    match parent := file.parents[node]:
        case ast.For(iter=source) if source is node:
            is_pure = maker not in ("map", "filter") or last_name(call.args[0]) in _PURE
            return is_pure and not _changes_source(parent, call)
        case ast.comprehension(iter=source):
            return source is node
        case ast.Starred() | ast.Assign(targets=[ast.Tuple() | ast.List()]):
            return True
        case ast.Compare(ops=[ast.In() | ast.NotIn()], comparators=[container]):
            return container is node
        case ast.keyword(arg="device_ids"):
            return True
        case ast.Call(func=callee, args=arguments) if node in arguments:
            name = last_name(callee)
            if name in _PASS_ON:
                return does_without_list(file, parent, call)
            if name in ("min", "max") and (len(arguments) > 1 or not isinstance(callee, ast.Name)):
                return False
            is_numpys = file.dotted(callee).startswith(("numpy.", "torch.")) and "optim" not in file.dotted(callee)
            return (
                (name in _READ_ONCE and not is_numpys)
                or file.dotted(callee).startswith("torch.optim.")
                or (name == "len" and maker not in ITERATORS)
                or (maker == "range" and (name in _TAKE_A_RANGE or name.endswith("Tensor")))
            )
    return False


def _changes_source(loop: ast.For, call: ast.Call) -> bool:
    """Whether a loop may add to, or take from, a container that it runs over."""
    sources = [call.func.value] if isinstance(call.func, ast.Attribute) else call.args
    texts = {ast.unparse(source) for source in sources}
    key = loop.target.elts[0] if isinstance(loop.target, ast.Tuple) and loop.target.elts else loop.target
    for node in (part for statement in loop.body for part in ast.walk(statement)):
        match node:
            case ast.Subscript(value=owner, slice=index, ctx=ast.Store() | ast.Del()) if ast.unparse(owner) in texts:
                is_same_key = list_maker(call) in VIEWS and ast.unparse(index) == ast.unparse(key)
                if isinstance(node.ctx, ast.Del) or not is_same_key:
                    return True
            case ast.Attribute(value=owner, attr="pop" | "update" | "setdefault" | "clear" | "append" | "remove"):
                if ast.unparse(owner) in texts:
                    return True
    return False
