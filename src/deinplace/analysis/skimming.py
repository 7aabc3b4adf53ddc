"""What a file imports, defines and mentions, read from its text. That is many times quicker than a parse.

It may find more than the file holds, as in comments and strings.
"""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from deinplace.analysis.definitions import Module
from deinplace.analysis.names import WORD
from deinplace.analysis.trees import walk

_IMPORT = re.compile(
    r"[\r\n;:][ \t]*(?:from[ \t]+([\w.]+)[ \t]+)?import\b[ \t]*(\((?:[^)#]|#.*)*\)|(?:[^\r\n;\\]|\\\r?\n)*)"
)
_DEFINED = re.compile(r"\n(?: {0,8}|\t{1,2})(?:def |class )?(\w+)(?= *[(:=,])")
_BASES = re.compile(r"class \w+\(([^:]*):")
_FOREIGN_ATTRIBUTE = re.compile(
    r"\.(?<!\bself\.)(?<!\bF\.)(?<!\bnn\.)(?<!\btorch\.)(?<!\bfunctional\.)(\w+)(?![\w'\"])"
)
_IMPORTED = re.compile(r"([\w.]+|\*)(?:\s+as\s+(\w+))?")


class Import(NamedTuple):
    package: str
    """Empty, unless the statement starts with `from`."""
    name: str
    alias: str

    @property
    def dotted(self) -> str:
        return f"{self.package}{'.' * (self.package[-1:] not in '.')}{self.name}"


def imports(text: str) -> list[Import]:
    statements = _IMPORT.findall(f"\n{text}")
    return [Import(package, *pair) for package, names in statements for pair in _IMPORTED.findall(names)]


def defined_names(text: str) -> list[str]:
    return _DEFINED.findall(f"\n{text}")


def base_classes(text: str) -> list[str]:
    return WORD.findall(" ".join(_BASES.findall(text)))


def foreign_attributes(text: str) -> list[str]:
    """Those that are taken from something other than `self` or torch."""
    return _FOREIGN_ATTRIBUTE.findall(f"{text}\n")


def takes_attribute(module: Module, node: ast.AST, name: str) -> bool:
    assert isinstance(node, ast.stmt | ast.expr)
    if name not in foreign_attributes(module.code.segment(node)):
        return False
    owners = (part.value for part in walk(node) if isinstance(part, ast.Attribute) and part.attr == name)
    return any(getattr(owner, "id", "") != "self" and not module.names.dotted(owner) for owner in owners)
