"""`trace()`, which does for a block of the running process what `diagnose` does for a script."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from deinplace.diagnose.tracer import Tracer
from deinplace.records.faults import Diagnosis
from deinplace.report.faults import as_text

if TYPE_CHECKING:
    from deinplace.interactive.session import Session


class Trace(Diagnosis):
    """What `trace()` found."""

    _session: Session | None = None
    _started = 0

    def patch(self) -> str:
        """Returns, as a diff, the cures that the analysis proves to keep the results. It runs and writes nothing.

        The edits of IPython's cells are shown by cell. Raises `InputError` if a file has changed since the trace.
        """
        from deinplace.interactive.proving import proven
        from deinplace.pipeline.repair.files import Files
        from deinplace.report.diff import readable

        if self._session:
            files, faults = self._session.files(), self._session.located(self).faults
        else:
            files, faults = Files(Path(getattr(sys.modules["__main__"], "__file__", ".")), self._started), self.faults
        return readable(proven(files, faults).files).decode(errors="replace")


@contextmanager
def trace() -> Iterator[Trace]:
    """Traces the forward and backward passes in the block, and prints their faults to stderr when it ends.

    Backward does not raise its in-place error in the block: it goes on with the values that were saved.
    The value that `with` binds lists them in `faults`, and its `patch()` gives their cures.
    """
    tracer = Tracer()
    tracer.diagnosis = found = Trace()
    found._started = time.time_ns()
    try:
        with tracer.running():
            yield found
    except RuntimeError as error:
        tracer.explain(error)
        raise
    finally:
        print(as_text(_as_shown(found)), end="", file=sys.stderr)


def _as_shown(found: Trace) -> Diagnosis:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if shell is None or not found.faults:
        return found
    from deinplace.interactive.session import Session
    from deinplace.report.cells import by_cell

    found._session = session = Session(shell)
    return by_cell([session.located(found)], session.path, session.notebook)[0]
