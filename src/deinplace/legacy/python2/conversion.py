"""Converts the syntax that only Python 2 had, with fissix. What a name or an operator means is left to the rules."""

from __future__ import annotations

import ast
import re
from functools import cache
from typing import Any

from fissix import fixer_base, pygram, refactor
from fissix.fixes.fix_except import FixExcept
from fissix.fixes.fix_exec import FixExec
from fissix.fixes.fix_ne import FixNe
from fissix.fixes.fix_numliterals import FixNumliterals
from fissix.fixes.fix_paren import FixParen
from fissix.fixes.fix_print import FixPrint
from fissix.fixes.fix_raise import FixRaise
from fissix.fixes.fix_repr import FixRepr
from fissix.fixes.fix_tuple_params import FixTupleParams
from fissix.pgen2 import parse, token, tokenize

from deinplace.legacy.python2.keywords import cure_async
from deinplace.project.source import parsing

_INDENTATION = re.compile(r"^[ \t]+", re.MULTILINE)
_TAB_STOP = 8


class _Print(FixPrint):  # type: ignore[misc]
    """Leaves `print(a, b)`, whose author meant the function."""

    def transform(self, node: Any, results: Any) -> Any:
        if node.type == pygram.python_symbols.print_stmt and len(node.children) == 2:
            argument = node.children[1]
            if argument.type == pygram.python_symbols.atom and argument.children[0].type == token.LPAR:
                return None
        return super().transform(node, results)


class _TupleParameters(FixTupleParams):  # type: ignore[misc]
    def new_name(self, template: str = "packed") -> str:
        return str(super().new_name(template))


class _RawUnicode(fixer_base.BaseFix):  # type: ignore[misc]
    """Drops the `u` of `ur"..."`, in which `\\u` was still an escape."""

    _accept_type = token.STRING

    def match(self, node: Any) -> bool:
        return bool(node.value[:2].lower() == "ur")

    def transform(self, node: Any, results: Any) -> None:
        literal = node.value[2:]
        has_escapes = "\\u" in literal.lower()
        node.value = re.sub(r"\\(?![uU])", r"\\\\", literal) if has_escapes else f"r{literal}"
        node.changed()


class _Converter(refactor.RefactoringTool):  # type: ignore[misc]
    def get_fixers(self) -> tuple[list[Any], list[Any]]:
        fixers = _Print, FixExcept, FixRaise, FixExec, FixRepr, FixNe, FixNumliterals, _TupleParameters, FixParen
        return [], [fixer(self.options, []) for fixer in (*fixers, _RawUnicode)]


@cache
def _converter() -> _Converter:
    return _Converter([])


def converted(text: str) -> str:
    """Returns the text in Python 3's syntax, or as it is if it is no Python 2 either."""
    newline = "\r\n" if text.count("\r\n") == text.count("\n") > 0 else "\n"
    source = text.replace(newline, "\n") + "\n"
    try:
        tree = _converter().refactor_string(source, "<source>")
    except (parse.ParseError, tokenize.TokenError, IndentationError, RecursionError):
        return text
    if _mixes_tabs(str(tree)):
        for leaf in tree.leaves():
            _expand_tabs(leaf)
    return str(tree).removesuffix("\n").replace("\n", newline)


def _mixes_tabs(text: str) -> bool:
    try:
        with parsing(text):
            ast.parse(cure_async(text))
    except SyntaxError as error:
        return isinstance(error, IndentationError)
    return False


def _expand_tabs(leaf: Any) -> None:
    """Gives the tabs that indent a token, and the comments above it, the width that Python 2 took them to have."""

    def expanded(space: str) -> str:
        return _INDENTATION.sub(lambda found: found[0].expandtabs(_TAB_STOP), space)

    leaf.prefix = expanded(leaf.prefix)
    if leaf.type == token.INDENT:
        leaf.value = expanded(leaf.value)
