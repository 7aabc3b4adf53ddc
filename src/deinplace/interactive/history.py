"""Picks, from all that IPython has run, the cells that made the kernel's state."""

from __future__ import annotations

from typing import Any

from deinplace.interactive.cells import body, globals_of

_failed: set[tuple[int, str]] = set()


def note_failure(shell: Any) -> None:
    """Notes that the running cell did not reach its end."""
    inputs = shell.history_manager.input_hist_raw
    _failed.add((len(inputs) - 1, inputs[-1]))


def cells_so_far(shell: Any, running: str | None) -> dict[int, str]:
    """Returns the cells by their numbers, less earlier tries of the running one and failures that nothing uses.

    `running` is that cell's text below its magic, which a front end need not put in the history.
    """
    inputs: list[str] = list(shell.history_manager.input_hist_raw)
    if running is not None and body(running).strip() not in inputs[-1]:
        inputs.append(f"%%deinplace\n{running}")
    raised = getattr(shell.history_manager, "exceptions", ())  # IPython 9 also knows those before we were loaded
    last, kept, needed = len(inputs) - 1, {}, frozenset[str]()
    for number in range(last, 0, -1):
        cell, names = inputs[number], globals_of(inputs[number])
        defined = names.bound | names.imported if names else frozenset()
        is_retried = body(cell).strip() == body(inputs[last]).strip()
        is_unused_failure = (number in raised or (number, cell) in _failed) and needed.isdisjoint(defined)
        if number == last or (names and not is_retried and not is_unused_failure):
            kept[number] = cell
            needed = (needed | names.read) - defined if names else needed
    return dict(reversed(kept.items()))
