"""The local back end for many tiny fits, where scikit-learn's input checks hold the GIL.

A fork starts at once and inherits the data and the imports. It is safe only on Linux, and only in
a process that we own, so the command line uses it and the Python API does not.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool

from pcabench.analysis.classifier import Fit
from pcabench.execution.tasks import Backend, Task, Workload, run_task

# Above this size a fit spends nearly all of its time outside the GIL, and threads do as well.
_MOST_ROWS = 1500
_TASKS_PER_BATCH = 12
_LEAST_BATCHES = 8

_inherited: Workload


def forking_backend(jobs: int, threads: Backend) -> Backend:
    """Fork where that pays, and leave the rest to `threads`."""

    def run(workload: Workload, tasks: Sequence[Task]) -> Iterator[tuple[Task, list[Fit]]]:
        remaining = dict.fromkeys(tasks)
        rows = max(
            len(each.fitting_rows) + len(each.test_rows) for each in workload.projections.values()
        )
        batches = len(tasks) // _TASKS_PER_BATCH
        if (
            sys.platform == "linux"
            and jobs > 1
            and rows <= _MOST_ROWS
            and batches >= _LEAST_BATCHES
        ):
            try:
                for task, fits in _run_forked(workload, tasks, min(jobs, batches // 4), batches):
                    del remaining[task]
                    yield task, fits
            except (OSError, BrokenProcessPool):
                pass  # A sandbox may forbid processes, or one was killed. Threads finish the work.
        yield from threads(workload, list(remaining))

    return run


def _run_forked(
    workload: Workload, tasks: Sequence[Task], processes: int, batches: int
) -> Iterator[tuple[Task, list[Fit]]]:
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _start, (workload,))
    try:
        # Strided, so that the few slow tasks at the front land in different batches.
        pending = {pool.submit(_run_batch, tasks[at::batches]): at for at in range(batches)}
        for future in as_completed(pending):
            yield from zip(tasks[pending[future] :: batches], future.result(), strict=True)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _start(workload: Workload) -> None:
    global _inherited
    _inherited = workload
    # Ctrl-C reaches the whole process group. The parent answers it, and we follow the parent.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)


def _run_batch(tasks: Sequence[Task]) -> list[list[Fit]]:
    return [run_task(_inherited, task) for task in tasks]
