"""The Dask back end: the same tasks, on other machines."""

import importlib.metadata
import logging
import platform
import queue
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from pcabench.messages import InputError, quoted
from pcabench.models.base import Fit, Resources
from pcabench.models.svm.solvers import resolve_solver
from pcabench.search.execution import Backend, Task, Workload, run_task, versions

_CONNECT_SECONDS = 4
_FIRST_WORKER_SECONDS = 3
# Long enough for a nanny to restart a worker that crashed.
_REPLACEMENT_WORKER_SECONDS = 15
_ATTEMPTS = 3


@contextmanager
def dask_backend(address: str, solver: str, kernel_bytes: int) -> Iterator[Backend]:
    try:
        import distributed
    except ImportError:
        raise InputError(
            "--scheduler needs Dask, the extra pcabench[dask]. Install it with: "
            'pip install "dask[distributed]"'
        ) from None
    dask: Any = distributed  # Its public API is only partly typed.
    with ExitStack() as stack:
        # Failures become our own one-line messages, so Dask's logged tracebacks would be noise.
        for logger in map(logging.getLogger, ("distributed", "distributed.client")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        try:
            client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError):
            raise InputError(
                f"No Dask scheduler answers at {quoted(address)}. Start one with "
                "`dask scheduler`, and give the address that it prints: tcp://HOST:8786."
            ) from None
        try:
            cluster = _Cluster(client, address, dask.KilledWorker, Resources(solver, kernel_bytes))
            cluster.require_workers(_FIRST_WORKER_SECONDS)
            yield cluster.run
        finally:
            with suppress(OSError):
                client.close(timeout=2)


_thread_pools = cache(ThreadpoolController)


def _run_on_worker(workload: Workload, task: Task, resources: Resources) -> list[Fit]:
    # Never restored, as other threads of this worker are in the middle of their fits.
    _thread_pools().limit(limits=1)
    return run_task(workload, task, resources)


class _Cluster:
    """A Dask client whose workers are checked, and whose lost tasks run again."""

    def __init__(self, client: Any, address: str, killed: Any, resources: Resources) -> None:
        self._client, self._address, self._killed_worker = client, address, killed
        self._solver, self._kernel_bytes = resources.solver, resources.kernel_bytes
        self._shared: Any = None
        self._checked: set[str] = set()

    def require_workers(self, patience: float) -> None:
        deadline = time.monotonic() + patience
        while not self._workers():
            if time.monotonic() > deadline:
                raise InputError(
                    f"The scheduler at {self._address} has no workers. Start some with "
                    f"`dask worker {self._address}`."
                )
            time.sleep(0.2)
        ours, new = versions(self._solver), self._workers().keys() - self._checked
        # Functions that travel by name: one that is sent as code can crash another Python.
        self._require(new, "Python", ours["python"].rpartition(".")[0], platform.python_version)
        for package in ("pcabench", "scikit-learn"):
            self._require(new, package, ours[package], importlib.metadata.version, package)
        self._require(new, "the solver", self._solver, resolve_solver, self._solver)
        self._checked |= new

    def _require(
        self, workers: set[str], what: str, wanted: str, ask: Callable[..., str], *arguments: str
    ) -> None:
        if not workers:
            return
        answers = self._client.run(ask, *arguments, workers=list(workers), on_error="return")
        for worker in sorted(workers):
            answer = answers.get(worker)
            # A worker that has left since can do no harm.
            if f"{answer}.".startswith(f"{wanted}.") or worker not in self._workers():
                continue
            if isinstance(answer, importlib.metadata.PackageNotFoundError | InputError):
                found = f"lacks {what}"
            elif isinstance(answer, str):
                found = f"has {what} {quoted(answer)}"
            else:
                found = f"could not be asked for {what} ({quoted(answer)})"
            raise InputError(
                f"The worker {worker} {found}, and this run needs {what} {wanted}. Install the "
                "same on every worker, and restart them."
            )

    def run(self, workload: Workload, tasks: Sequence[Task]) -> Iterator[tuple[Task, list[Fit]]]:
        remaining = dict.fromkeys(tasks)
        for _ in range(_ATTEMPTS):
            self.require_workers(_REPLACEMENT_WORKER_SECONDS)
            # Dask reruns a dead worker's tasks itself. We step in if no copy of the data is left.
            with suppress(OSError):
                for task, fits in self._attempt(workload, list(remaining)):
                    del remaining[task]
                    yield task, fits
            if not remaining:
                return
            self._shared = None
        raise InputError(
            "The workers keep dying, most likely for lack of memory. Give them more, or lower "
            "--kernel-memory or --max-train-rows."
        )

    def _attempt(self, workload: Workload, tasks: list[Task]) -> Iterator[tuple[Task, list[Fit]]]:
        threads = {name: count for name, count in self._workers().items() if name in self._checked}
        if not threads:
            return
        workers = list(threads)
        resources = Resources(self._solver, self._kernel_bytes // max(threads.values()))
        if self._shared is None:
            [self._shared] = self._client.scatter([workload], workers, broadcast=True, hash=False)
        arguments = [self._shared] * len(tasks), tasks, [resources] * len(tasks)
        futures = self._client.map(_run_on_worker, *arguments, workers=workers, pure=False)
        pending = dict(zip(futures, tasks, strict=True))
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for future in futures:
            future.add_done_callback(finished.put)
        while pending:
            try:
                future = finished.get(timeout=1)
            except queue.Empty:
                if self._workers().keys().isdisjoint(workers):
                    self._client.cancel(futures)
                    return
                continue
            task = pending.pop(future)
            if future.status != "cancelled":
                with suppress(self._killed_worker, CancelledError):
                    yield task, future.result(timeout=_REPLACEMENT_WORKER_SECONDS)

    def _workers(self) -> dict[str, int]:
        """The threads of each."""
        if self._client.status == "running":
            with suppress(OSError):
                return dict(self._client.nthreads())
        raise InputError(
            f"Lost the scheduler at {self._address}. Restart it and run again; with --cache, "
            "finished fits are kept."
        )
