"""Writes to stdout, stderr and report files."""

import io
import os
import signal
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TextIO

from deinplace.project import interruptions
from deinplace.project.errors import InputError
from deinplace.project.walking import SUFFIXES
from deinplace.records.results import FileResult
from deinplace.report.colour import RED, paint, plain
from deinplace.report.diff import coloured, readable
from deinplace.report.wording import count, printable, shown


def show(report: str, stream: TextIO) -> None:
    """Prints a report, without its colour codes unless the stream takes colour."""
    if not _has_colour(stream):
        report = plain(report)
    encoding = stream.encoding if stream.isatty() else "utf-8"
    show_bytes(report.encode(encoding, "backslashreplace"), stream)


def show_bytes(data: bytes, stream: TextIO) -> None:
    """Raises `InputError` if stdout is closed or full. Of a stderr that is, nobody can be told."""
    try:
        stream.buffer.write(data)
        stream.buffer.flush()
    except OSError as error:
        with open(os.devnull, "wb") as nowhere:  # or Python would try again as it exits
            os.dup2(nowhere.fileno(), stream.fileno())
        if stream is not sys.stderr:
            raise InputError(f"cannot write to stdout: {error.strerror}") from error


def prepare_streams() -> None:
    """Fills in the standard streams that we were started without, so that no other file takes their place.

    Writing to such a stdout fails, as it would have. Any stdout gets a buffer, which keeps what could not be written.
    """
    if sys.stdout and isinstance(sys.stdout.buffer, io.RawIOBase):
        sys.stdout = os.fdopen(sys.stdout.fileno(), "w", encoding=sys.stdout.encoding, closefd=False)
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_WRONLY if name == "stderr" else os.O_RDONLY)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, mode, encoding="utf-8"))


def show_patch(patch: bytes, files: Iterable[FileResult], stream: TextIO) -> None:
    """Prints the patch of some files, byte for byte unless the stream is a terminal: FORCE_COLOR must not spoil it."""
    if stream.isatty():
        show(coloured(readable(files)), stream)
    else:
        show_bytes(patch, stream)


def require_report_path(path: Path) -> None:
    """Raises `InputError` if a report cannot be saved at a path, so that this shows before the work is done."""
    if path.suffix.lower() in SUFFIXES:
        raise InputError(
            f"{path}: a report would overwrite this source file; `--output` names the report, not the code"
        )
    if not path.parent.is_dir():
        raise InputError(f"{path}: cannot write the report: no such folder")
    if path.is_dir():
        raise InputError(f"{path}: cannot write the report: it is a folder")


def save(report: str, path: Path) -> None:
    try:
        path.write_bytes(plain(report).encode(errors="backslashreplace"))
    except OSError as error:
        raise InputError(f"{path}: cannot write the report: {error.strerror}") from error


def tell(lines: Iterable[str]) -> None:
    show("".join(f"{printable(line)}\n" for line in lines), sys.stderr)


def complain(message: str) -> None:
    show(f"{paint('error:', RED)} {printable(message)}\n", sys.stderr)


@contextmanager
def naming_edits_on_signal() -> Iterator[Callable[[Path], None]]:
    """Yields a callback that notes each saved file. If a signal ends the block, those files are named on stderr."""
    edited: list[Path] = []

    def announce(ending: signal.Signals) -> None:
        if edited:
            lines = [f"Stopped by {ending.name} after editing {count(len(edited), 'file')}:", *map(shown, edited)]
            # Not through the buffer, which the interrupted code may hold.
            with suppress(OSError), open(2, "wb", closefd=False) as stderr:
                stderr.write("".join(f"{printable(line)}\n" for line in lines).encode(errors="backslashreplace"))

    with interruptions.announced(announce):
        yield edited.append


def _has_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (stream.isatty() and os.environ.get("TERM") != "dumb")
