"""What a file imports, defines and mentions, read from its text. That is many times quicker than a parse.

It finds more than the file holds, as in comments and strings. It does not see `importlib` or `exec`.
"""

from __future__ import annotations

import re
import string
from collections.abc import Iterable
from typing import NamedTuple

from deinplace.syntax.names import WORD

# A pattern that starts with a word is many times quicker to find, so what precedes `import` is read afterwards.
_IMPORT = re.compile(r"import\b(?:[ \t]|\\\r?\n)*(\((?:[^)#]|#.*)*\)|(?:[^\r\n;\\]|\\\r?\n)*)")
_BEFORE_IMPORT = re.compile(r"[\r\n;:][ \t]*(?:from\b[ \t]*([\w.]+)[\s\\]*)?\bi\Z")
_LONGEST_FROM = 200
_COMMENT = re.compile("#.*")
_ASSIGNED = re.compile(r"\n(\w+) *=")
_DEFINED = re.compile(r"\n(?: {0,8}|\t{1,2})(?:def |class )?(\w+)(?= *[(:=,])")
_ALIASED = re.compile(r"\n[ \t]*\w+ *= *([\w.]+(?: if [^\r\n]+)?) *(?:#.*)?(?=\r?\n)")
_BASES = re.compile(r"class +\w+ *\(((?:[^:#]|#.*)*):")
_FOREIGN_ATTRIBUTE = re.compile(r"\.(?<![^.\w]self\.)(?<!\btorch\.)(\w+)(?![\w'\"])")
_OWN_ATTRIBUTE = re.compile(r"self\.(\w+)")
_TOP_LEVEL = re.compile(r"\n(?=[^\s)#])")
_IMPORTED = re.compile(r"([\w.]+|\*)(?:\s+as\s+(\w+))?")
_SPACES = str.maketrans(dict.fromkeys(string.punctuation.replace("_", ""), " "))


class Import(NamedTuple):
    package: str
    """Empty, unless the statement starts with `from`."""
    name: str
    alias: str

    @property
    def dotted(self) -> str:
        return self.package + self.name if self.package[-1:] in "." else f"{self.package}.{self.name}"


def imports(text: str) -> list[Import]:
    found, text = [], f"\n{text}"
    for match in _IMPORT.finditer(text):
        if before := _BEFORE_IMPORT.search(text, max(0, match.start() - _LONGEST_FROM), match.start() + 1):
            found += [Import(before[1] or "", *pair) for pair in _IMPORTED.findall(_COMMENT.sub("", match[1]))]
    return found


def words(text: str) -> list[str]:
    return text.translate(_SPACES).split()


def defined_names(text: str) -> list[str]:
    return _DEFINED.findall(f"\n{text}")


def base_classes(text: str) -> list[str]:
    return WORD.findall(" ".join(_BASES.findall(text)))


def aliased_names(text: str) -> list[str]:
    """Returns the words of what is given a second name, as in `Base = layers.Block`."""
    return words(" ".join(_ALIASED.findall(f"\n{text}\n")))


def assigned_names(text: str) -> list[str]:
    return _ASSIGNED.findall(f"\n{text}")


def attributes_outside_classes(text: str) -> list[str]:
    """Returns what is taken from a `self` that is no method's."""
    blocks = (block for block in _TOP_LEVEL.split(text) if not block.startswith("class "))
    return _OWN_ATTRIBUTE.findall("\n".join(blocks))


def foreign_attributes(text: str, imported: Iterable[Import]) -> list[str]:
    """Returns the attributes that are taken from something other than `self` or torch."""
    for each in imported:
        if (name := each.alias or each.name) in ("F", "nn") and each.dotted.startswith("torch."):
            text = text.replace(f" {name}.", " ").replace(f"({name}.", "(")
    return _FOREIGN_ATTRIBUTE.findall(f"{text}\n")
