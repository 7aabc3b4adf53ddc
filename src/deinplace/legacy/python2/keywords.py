"""Renames `async`, which became a keyword in Python 3.7."""

from __future__ import annotations

import io
import re
import tokenize
from collections.abc import Iterator
from contextlib import suppress
from itertools import pairwise

_STATEMENT_HEADS = {"def", "for", "with"}
_LAYOUT = {tokenize.NL, tokenize.COMMENT}


def cure_async(text: str) -> str:
    """Renames `async` to `non_blocking` wherever it is a name, and so not in strings or in `async def`."""
    if not re.search(r"\basync\b(?!\s+(?:def|for|with)\b)", text):
        return text
    lines = io.StringIO(text, newline="").readlines()
    tokens = list(_tokens(lines))
    for token, following in reversed(list(pairwise(tokens))):
        if token.string == "async" and following.string not in _STATEMENT_HEADS:
            row, column = token.start
            line = lines[row - 1]
            lines[row - 1] = line[:column] + "non_blocking" + line[column + len("async") :]
    return "".join(lines)


def _tokens(lines: list[str]) -> Iterator[tokenize.TokenInfo]:
    source = (line.rstrip("\r\n") + "\n" for line in lines)
    with suppress(tokenize.TokenError, SyntaxError):  # the parser will name the cause
        yield from (token for token in tokenize.generate_tokens(source.__next__) if token.type not in _LAYOUT)
