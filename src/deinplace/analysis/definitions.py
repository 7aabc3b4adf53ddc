"""The modules, classes and functions of a project, as their source declares them."""

from __future__ import annotations

import ast
import re
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from deinplace.analysis.names import Names, imported
from deinplace.analysis.scopes import Scope, scan
from deinplace.analysis.trees import statements, touches, walk
from deinplace.sourcecode import Code

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
FLAG_NAME = re.compile(r"in_?place", re.IGNORECASE)
_WRITTEN_ATTRIBUTE = re.compile(r"\.(\w+)(?=(?:\[.*\])?(?:\.\w+_\(|\s*[-+*/|&]=)|\[.*\]\s*=[^=])")
_INITIALISER = re.compile(r"(init|reset)\w*_(weight|param|bias|buffer)|weights?_init")
_CASTS_ATTRIBUTE = re.compile(r"\.(\w+) *=[^=].*\.(?:double|half|bfloat16|float16|float64)\b")
_SETS_ATTRIBUTE = re.compile(r"\.\w+\s*(?:[-+*/|&@%]*=[^=]|[,:])")


def last_name(node: ast.AST) -> str:
    """`c` for `a.b.c` and for `a.b.c(d)`."""
    if isinstance(node, ast.Call):
        node = node.func
    return node.attr if isinstance(node, ast.Attribute) else node.id if isinstance(node, ast.Name) else ""


def annotated(annotation: ast.expr | None) -> str:
    """The last name of an annotation's type, looking through `Optional`."""
    match annotation:
        case ast.Subscript(wrapper, inner) if last_name(wrapper) == "Optional":
            return annotated(inner)
        case ast.BinOp(inner, ast.BitOr(), ast.Constant(None)):
            return annotated(inner)
        case ast.Subscript(wrapper):
            return "" if last_name(wrapper) == "Union" else last_name(wrapper)
        case ast.Constant(str(text)):
            return text.rpartition(".")[2]
        case ast.Name() | ast.Attribute():
            return "Tensor" if last_name(annotation) == "FloatTensor" else last_name(annotation)
    return ""


def bindings(body: list[ast.stmt]) -> dict[str, list[ast.AST]]:
    """The statements of a module or class body that bind each name."""
    found: dict[str, list[ast.AST]] = {}
    for node in statements(body):
        for name in _bound_by(node):
            found.setdefault(name, []).append(node)
    return found


def _bound_by(node: ast.AST) -> list[str]:
    match node:
        case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
            return [name]
        case ast.Import() | ast.ImportFrom():
            return [name for name, _ in imported(node)]
        case ast.Assign(targets):
            pass
        case ast.AnnAssign(target, value=ast.expr()) | ast.AugAssign(target) | ast.For(target):
            targets = [target]
        case ast.With(items):
            targets = [item.optional_vars for item in items if item.optional_vars]
        case _:
            return []
    parts = (part for target in targets for part in walk(target))
    return [part.id for part in parts if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)]


class Module:
    def __init__(self, code: Code) -> None:
        self.code = code
        self.path = code.path
        self.names = Names(code)
        self.bindings = bindings(code.tree.body)
        self._functions: dict[ast.AST, Function] = {}
        self._lines_with: dict[str, list[int]] = {}
        self._classes: dict[ast.AST, Class] = {}

    def function(self, node: FunctionNode, owner: Class | None = None, outer: Function | None = None) -> Function:
        if node not in self._functions:
            self._functions[node] = Function(self, node, owner, outer)
        return self._functions[node]

    def cls(self, node: ast.ClassDef, outer: Function | None = None) -> Class:
        if node not in self._classes:
            self._classes[node] = Class(self, node, outer)
        return self._classes[node]

    def mentions(self, node: ast.stmt | ast.expr, *words: str) -> bool:
        """Whether its lines, or its decorators', hold one of the words."""
        decorators = getattr(node, "decorator_list", ())
        for word in words:
            if word not in self._lines_with:
                self._lines_with[word] = self._find(word)
            if (lines := self._lines_with[word]) and any(touches(part, lines) for part in (node, *decorators)):
                return True
        return False

    def _find(self, word: str) -> list[int]:
        text, lines = self.code.text, []
        start = text.find(word) if word else -1
        while start >= 0:
            end = start + len(word)
            if not any(
                f"_{beside}".isidentifier() for beside in (text[start - 1 : start], text[end : end + 1]) if beside
            ):
                lines.append(self.code.line_at(start))
            start = text.find(word, end)
        return lines

    def units_mentioning(self, *words: str) -> list[ast.stmt]:
        """Of its top-level definitions and statements."""
        return [node for node in self._units if self.mentions(node, *words)]

    @cached_property
    def _units(self) -> list[ast.stmt]:
        nodes = (node for node in statements(self.code.tree.body) if not isinstance(node, ast.Import | ast.ImportFrom))
        return [node for node in nodes if isinstance(node, ast.stmt)]

    @cached_property
    def scope(self) -> Scope:
        return scan(self.code.tree.body, [], self.names)

    @cached_property
    def star_imports(self) -> list[str]:
        nodes = (node for node in self.bindings.get("*", ()) if isinstance(node, ast.ImportFrom))
        return ["." * node.level + (node.module or "") for node in nodes][::-1]

    @cached_property
    def rebound_globals(self) -> frozenset[str]:
        nodes = statements(self.code.tree.body, nested=True) if "global " in self.code.text else ()
        return frozenset(name for node in nodes if isinstance(node, ast.Global) for name in node.names)

    @cached_property
    def written_attributes(self) -> frozenset[str]:
        names = _WRITTEN_ATTRIBUTE.findall(self.code.text)
        return frozenset([*names, *["weight"] * ("max_norm" in self.code.text)])

    @cached_property
    def backward_hooked(self) -> frozenset[str]:
        text = self.code.text if ".register_full_backward_" in self.code.text else ""
        return frozenset(re.findall(r"(\w+)\.register_full_backward_(?:pre_)?hook\(", text))


class Package(NamedTuple):
    """An imported module of the project. One without a file is a folder with no `__init__.py`."""

    importer: Path
    dotted: str
    path: Path | None


class Function:
    def __init__(self, module: Module, node: FunctionNode, owner: Class | None, outer: Function | None) -> None:
        self.module, self.node, self.owner, self.outer = module, node, owner, outer
        self.name = "<lambda>" if isinstance(node, ast.Lambda) else node.name
        self.decorators = [last_name(decorator) for decorator in getattr(node, "decorator_list", ())]
        spec = node.args
        self.positional = [*spec.posonlyargs, *spec.args]
        self.parameters = [*self.positional, *spec.kwonlyargs, *filter(None, (spec.vararg, spec.kwarg))]
        self.defaults = {
            parameter.arg: default
            for parameter, default in (
                *zip(reversed(self.positional), reversed(spec.defaults), strict=False),
                *zip(spec.kwonlyargs, spec.kw_defaults, strict=True),
            )
            if default
        }

    @property
    def title(self) -> str:
        return f"{self.owner.name}.{self.name}" if self.owner else self.name

    @cached_property
    def length(self) -> int:
        """In statements."""
        return 1 if isinstance(self.node, ast.Lambda) else sum(1 for _ in statements(self.node.body, nested=True))

    @cached_property
    def is_initialiser(self) -> bool:
        """Whether it only gives values to parameters and buffers that exist."""
        return bool(_INITIALISER.search(self.name)) and not self.scope.attributes_set - {"data", "requires_grad"}

    @property
    def takes_self(self) -> bool:
        return bool(self.owner and self.positional) and not {"staticmethod", "classmethod"} & {*self.decorators}

    def mentions(self, *words: str) -> bool:
        return self.module.mentions(self.node, *words)

    def calls(self, name: str) -> bool:
        text = self.module.code.segment(self.node)
        return text.count(f"{name}(") > text.startswith(f"def {name}(")

    def encloses(self, name: str) -> bool:
        """Whether a name that this function does not bind belongs to a function around it."""
        if self.outer is None or name in self.scope.declared_global:
            return False
        return name in self.outer.scope.local or self.outer.encloses(name)

    @cached_property
    def scope(self) -> Scope:
        body = [self.node.body] if isinstance(self.node, ast.Lambda) else self.node.body
        return scan(body, [parameter.arg for parameter in self.parameters], self.module.names)


class Class:
    def __init__(self, module: Module, node: ast.ClassDef, outer: Function | None) -> None:
        self.module, self.node, self.name = module, node, node.name
        self.bindings = bindings(node.body)
        self.methods = {
            name: module.function(member, self, outer)
            for name, members in self.bindings.items()
            for member in reversed(members)  # a property's getter comes first
            if isinstance(member, ast.FunctionDef | ast.AsyncFunctionDef)
        }

    @cached_property
    def length(self) -> int:
        """In statements."""
        return sum(method.length for method in self.methods.values())

    @cached_property
    def declared(self) -> list[str]:
        """Annotated names, which are the fields of a dataclass or named tuple."""
        targets = (node.target for node in self.node.body if isinstance(node, ast.AnnAssign))
        return [target.id for target in targets if isinstance(target, ast.Name)]

    @cached_property
    def reassigned(self) -> frozenset[str]:
        """The attributes that may be set after construction."""
        text = self.module.code.text
        others = [method for name, method in self.methods.items() if name != "__init__"]
        later = [method for method in others if not self._only_builds(method, others)]
        spans = (self.module.code.span(method.node) for method in later)
        setting = (method for method, span in zip(later, spans, strict=True) if _SETS_ATTRIBUTE.search(text, *span))
        return frozenset(name for method in setting for name in method.scope.attributes_set)

    @cached_property
    def recast(self) -> frozenset[str]:
        """The attributes that are somewhere given another dtype."""
        return frozenset(_CASTS_ATTRIBUTE.findall(self.module.code.text, *self.module.code.span(self.node)))

    def _only_builds(self, method: Function, others: list[Function]) -> bool:
        """Whether it is a private method that only the constructor mentions."""
        constructor = self.methods.get("__init__")
        if not (method.name.startswith("_") and constructor and constructor.mentions(method.name)):
            return False
        return not any(other.mentions(method.name) for other in others if other is not method)
