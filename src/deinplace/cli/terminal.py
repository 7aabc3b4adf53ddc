"""Everything that reaches stdout, stderr or a report file."""

import os
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TextIO

from deinplace.project.errors import InputError
from deinplace.project.walking import SUFFIXES
from deinplace.report.text import RED, coloured_patch, paint
from deinplace.report.wording import printable

if TYPE_CHECKING:
    from rich.progress import Progress

_COLOUR_CODE = re.compile(r"\x1b\[\d+m")
_SECONDS_WITHOUT_BAR = 1.5


def show(report: str, stream: TextIO) -> None:
    if not _has_colour(stream):
        report = _COLOUR_CODE.sub("", report)
    encoding = stream.encoding if stream.isatty() else "utf-8"
    show_bytes(report.encode(encoding, "backslashreplace"), stream)


def show_bytes(data: bytes, stream: TextIO) -> None:
    stream.buffer.write(data)
    stream.buffer.flush()


def show_patch(patch: bytes) -> None:
    """Byte for byte, unless it goes to a terminal: FORCE_COLOR must not spoil a saved patch."""
    if sys.stdout.isatty():
        show(coloured_patch(patch), sys.stdout)
    else:
        show_bytes(patch, sys.stdout)


def require_report_path(path: Path) -> None:
    """Fails before the work is done, rather than after."""
    if path.suffix.lower() in SUFFIXES:
        raise InputError(
            f"{path}: a report would overwrite this source file; `--output` names the report, not the code"
        )
    if not path.parent.is_dir():
        raise InputError(f"{path}: cannot write the report: no such folder")


def save(report: str, path: Path) -> None:
    try:
        path.write_bytes(_COLOUR_CODE.sub("", report).encode(errors="backslashreplace"))
    except OSError as error:
        raise InputError(f"{path}: cannot write the report: {error.strerror}") from error


def tell(lines: Iterable[str]) -> None:
    show("".join(f"{printable(line)}\n" for line in lines), sys.stderr)


def complain(message: str) -> None:
    show(f"{paint('error:', RED)} {printable(message)}\n", sys.stderr)


@contextmanager
def progress_bar(*, quiet: bool) -> Iterator[Callable[[int, int], None]]:
    """A callback for the files done and their total."""
    if quiet or not sys.stderr.isatty():
        yield lambda done, total: None
        return
    with closing(_LateBar()) as bar:
        yield bar.update


class _LateBar:
    """Appears on a timer, so that a quick run neither flickers nor pays for importing rich."""

    def __init__(self) -> None:
        self._bar: Progress | None = None
        self._counts = (0, 0)
        self._timer = threading.Timer(_SECONDS_WITHOUT_BAR, self._appear)
        self._timer.start()

    def update(self, done: int, total: int) -> None:
        self._counts = done, total
        if bar := self._bar:
            bar.update(bar.task_ids[0], completed=done, total=total)

    def close(self) -> None:
        self._timer.cancel()
        self._timer.join()
        if self._bar:
            self._bar.stop()

    def _appear(self) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

        columns = BarColumn(), MofNCompleteColumn(), "files", TimeElapsedColumn()
        bar = Progress(
            *columns, console=Console(stderr=True), transient=True, redirect_stdout=False, redirect_stderr=False
        )
        bar.add_task("", completed=self._counts[0], total=self._counts[1] or None)
        bar.start()
        self._bar = bar


def _has_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or (stream.isatty() and os.environ.get("TERM") != "dumb")
