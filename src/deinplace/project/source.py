"""Decodes a saved file to Python text that can be parsed, and encodes edits back into its bytes."""

from __future__ import annotations

import io
import sys
import tokenize
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from deinplace.project.errors import TOO_DEEP, InputError
from deinplace.records.places import Splice
from deinplace.syntax.code import Code, apply

MAX_CODE_BYTES = 2 << 20
TOO_LARGE = f"too large: the limit is {MAX_CODE_BYTES >> 20} MB of code"


@dataclass(frozen=True)
class Place:
    """A line of `Source.text` as the user would look it up."""

    line: int
    """In a notebook, counted from the top of the cell."""
    cell: int | None = None

    def __str__(self) -> str:
        return f"line {self.line}" if self.cell is None else f"cell {self.cell}, line {self.line}"


class Source(Protocol):
    """A file's bytes, and the Python text that they hold."""

    data: bytes
    text: str

    def place(self, line: int) -> Place: ...

    def can_edit(self, splice: Splice) -> bool: ...

    def rewritten(self, flat: Sequence[Splice]) -> bytes:
        """Returns the file's bytes after plain-text splices into `text`, given in order."""


class Script:
    """A `.py` file, decoded as Python itself would."""

    def __init__(self, data: bytes) -> None:
        if len(data) > MAX_CODE_BYTES:
            raise InputError(TOO_LARGE)
        if b"\0" in data:
            raise InputError("holds NUL bytes: it is binary, or UTF-16, an encoding that Python does not read")
        self.data = data
        try:
            self.encoding = tokenize.detect_encoding(io.BytesIO(data).readline)[0]
            self.text = data.decode(self.encoding)
        except (SyntaxError, UnicodeError, LookupError) as error:
            raise InputError(f"cannot be decoded: {error}") from error

    def place(self, line: int) -> Place:
        return Place(line)

    def can_edit(self, splice: Splice) -> bool:
        return True

    def rewritten(self, flat: Sequence[Splice]) -> bytes:
        if not flat:
            return self.data
        if self.text.encode(self.encoding) != self.data:
            raise InputError(f"the encoding {self.encoding} would change other bytes on saving; convert it to UTF-8")
        return apply(self.text, flat).encode(self.encoding)


def encoded(text: str) -> tuple[bytes, str]:
    """Returns the bytes of unsaved text, in the encoding that it declares, and that encoding. Raises `InputError`."""
    try:
        encoding = tokenize.detect_encoding(io.BytesIO(text.encode()).readline)[0].removesuffix("-sig")
        return text.encode(encoding), encoding
    except (SyntaxError, UnicodeError) as error:
        raise InputError(f"cannot be encoded: {error}") from error


def split_lines(text: str) -> list[str]:
    """Splits text into lines as Python does, keeping their endings. `str.splitlines` also splits on form feeds."""
    return io.StringIO(text, newline="").readlines()


@contextmanager
def parsing(text: str) -> Iterator[None]:
    """Guards a block that parses the user's text: silences the parser's warnings, and keeps it from crashing."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # invalid escapes and the like are not ours to report
        if sys.version_info < (3, 11) and len(text) > 100_000:
            import symtable

            # There `ast.parse` crashes the process on a chain of 100,000 operators. This raises RecursionError.
            with suppress(SyntaxError):
                symtable.symtable(text, "<source>", "exec")
        yield


def parse(path: Path, source: Source) -> Code:
    """Parses a source. Raises `InputError`, with the place of a syntax error."""
    try:
        with parsing(source.text):
            return Code.parse(path, source.text)
    except SyntaxError as error:
        place = source.place(error.lineno or 1)
        python = f"Python {sys.version_info.major}.{sys.version_info.minor}"
        raise InputError(f"syntax error at {place}, read as {python}: {error.msg}") from error
    except ValueError as error:
        raise InputError(f"cannot be parsed: {error}") from error
    except (RecursionError, MemoryError) as error:
        raise InputError(TOO_DEEP) from error
