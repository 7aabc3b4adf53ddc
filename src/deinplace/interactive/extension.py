"""What `%load_ext deinplace` adds to IPython. It imports torch only when the magic runs."""

from __future__ import annotations

from functools import partial
from typing import Any

from deinplace.diagnose.torch_errors import cause_of
from deinplace.interactive import history
from deinplace.project.errors import InputError, unknown_name
from deinplace.report.colour import BOLD, paint

HINT = "deinplace: put `%%deinplace` on the first line of this cell and run it again, to see the write and its cure."
_OPTIONS = ("--replay", "--unsafe-fixes")


def load_ipython_extension(shell: Any) -> None:
    def deinplace(line: str, cell: str) -> None:
        """Trace this cell, name each in-place write that breaks backward, and offer the cure as a new cell.

        The cell runs once, and stops where PyTorch would raise.

        --replay        Run the cells so far again in another process, and try cures there. The kernel runs nothing.
        --unsafe-fixes  With --replay: where no cure is exact, offer one that changes the training.
        """
        from IPython.core.error import UsageError

        try:
            _run(shell, line.partition("#")[0].split(), cell)
        except InputError as error:
            raise UsageError(str(error)) from None

    shell.register_magic_function(deinplace, "cell")
    # Every front end shows its errors through this. `set_custom_exc` has room for one handler, and would oust another.
    shell._showtraceback = partial(_show_error, shell, shell._showtraceback)


def unload_ipython_extension(shell: Any) -> None:
    del shell.magics_manager.magics["cell"]["deinplace"]
    if getattr(shell._showtraceback, "func", None) is _show_error:
        shell._showtraceback = shell._showtraceback.args[1]


def _show_error(shell: Any, show: Any, kind: type[BaseException], error: BaseException, lines: Any) -> None:
    history.note_failure(shell)
    is_in_place = isinstance(error, RuntimeError) and cause_of(str(error), under_vmap=False)
    show(kind, error, [*lines, paint(HINT, BOLD)] if is_in_place else lines)


def _run(shell: Any, options: list[str], cell: str) -> None:
    from deinplace.interactive import magic

    for option in options:
        if option not in _OPTIONS:
            raise InputError(unknown_name("option", option, _OPTIONS))
    if "--replay" in options:
        magic.replay(shell, cell, may_choose="--unsafe-fixes" in options)
    elif options:
        raise InputError("--unsafe-fixes is an option of --replay")
    else:
        magic.trace_in_kernel(shell, cell)
