"""Spreads a project's files over processes, or over the verifier's workers. Results come in any order."""

from __future__ import annotations

import gc
import os
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from deinplace.pipeline.history import History
from deinplace.pipeline.processor import Processor, Round
from deinplace.project.environment import start_method
from deinplace.project.errors import describe
from deinplace.records.results import FileResult

if TYPE_CHECKING:
    from concurrent.futures import Future

    from deinplace.verify import Verifier

_FILES_PER_PROCESS = 8
"""Fewer do not repay a process's start, and its own reading of the files that they import."""
_BATCHES_PER_PROCESS = 16
_DRAFTS_AHEAD = 16

_processor: Processor


def process_statically(processor: Processor, files: Sequence[Path], jobs: int) -> Iterator[FileResult]:
    processes = min(jobs, len(files) // _FILES_PER_PROCESS)
    if processes < 2:
        yield from map(processor.process, files)
        return
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    context = multiprocessing.get_context(start_method())
    pool = ProcessPoolExecutor(processes, context, _adopt, (processor, gc.get_threshold()))
    done = 0
    try:
        batch = max(1, len(files) // (processes * _BATCHES_PER_PROCESS))
        for result in pool.map(_process, files, chunksize=batch):
            yield result
            done += 1
    except BrokenProcessPool:
        error = "not analysed: a worker process died; if memory ran out, try fewer --jobs"
        yield from (FileResult(path, error=error) for path in files[done:])
    finally:
        pool.shutdown(cancel_futures=True)


def process_verified(
    processor: Processor, files: Sequence[Path], jobs: int, verifier: Verifier
) -> Iterator[FileResult]:
    """Analyses on this thread, while other threads wait for the verifier."""
    from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

    pool = ThreadPoolExecutor(jobs)
    waiting = deque[Path | History](files)
    running: set[Future[FileResult | History]] = set()
    try:
        while waiting or running:
            # Each waiting draft holds a syntax tree.
            has_room = bool(waiting) and len(running) <= jobs + _DRAFTS_AHEAD
            if has_room:
                task = waiting.popleft()
                step = processor.analyse(task) if isinstance(task, Path) else processor.analyse_again(task)
                if isinstance(step, Round):
                    running.add(pool.submit(_decide, processor, verifier, step))
                else:
                    yield step
            done, running = wait(running, 0 if has_room else None, FIRST_COMPLETED)
            for decided in (future.result() for future in done):
                if isinstance(decided, History):
                    waiting.appendleft(decided)
                else:
                    yield decided
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _decide(processor: Processor, verifier: Verifier, current: Round) -> FileResult | History:
    from deinplace.verify import VerifyError

    try:
        return processor.decide(current, verifier)
    except VerifyError:
        raise  # no other file could be verified either
    except Exception as error:
        return FileResult(current.draft.code.path, error=describe(error))


def _adopt(processor: Processor, gc_threshold: tuple[int, int, int]) -> None:
    import signal
    import threading

    global _processor
    _processor = processor
    gc.set_threshold(*gc_threshold)
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    import multiprocessing

    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _process(path: Path) -> FileResult:
    return _processor.process(path)
