"""The Dask back end: the same tasks, on other machines."""

import logging
import platform
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version
from itertools import islice
from typing import Any

from threadpoolctl import ThreadpoolController

from pcabench.messages import InputError, quoted
from pcabench.models.base import Fit, Resources
from pcabench.models.svm.solvers import resolve_solver
from pcabench.search.tasks import Task, Workload, run_task, versions

_CONNECT_SECONDS = 4
_FIRST_WORKER_SECONDS = 3
# Long enough for a nanny to restart a worker that crashed.
_REPLACEMENT_WORKER_SECONDS = 15
_ATTEMPTS = 3


@contextmanager
def open_cluster(address: str, solver: str) -> Iterator["Cluster"]:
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
            cluster = Cluster(client, address, dask.KilledWorker, solver)
            cluster.require_workers(_FIRST_WORKER_SECONDS)
            yield cluster
        finally:
            with suppress(OSError):
                client.close(timeout=2)


_thread_pools = cache(ThreadpoolController)


def _on_worker(function: Callable[[Any, Any], Any], shared: Any, task: Any) -> Any:
    # Never restored, as other threads of this worker are in the middle of their tasks.
    _thread_pools().limit(limits=1)
    return function(shared, task)


class Cluster:
    """A Dask client whose workers are checked, and whose lost tasks run again."""

    def __init__(self, client: Any, address: str, killed: Any, solver: str) -> None:
        self._client, self._address, self._killed_worker = client, address, killed
        self._solver = solver
        self._sent: tuple[Any, Any] = (None, None)
        """What the tasks share, and the workers' copy of it."""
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
        checks: list[Any] = [("Python", ours["python"].rpartition(".")[0], platform.python_version)]
        checks += [(x, ours[x], partial(version, x)) for x in ("pcabench", "scikit-learn")]
        checks += [("the solver", self._solver, partial(resolve_solver, self._solver))]
        for what, wanted, ask in checks if new else ():
            replies = self._client.run(ask, workers=list(new), on_error="return")
            # A worker that has left since can do no harm.
            for worker in sorted(new & self._workers().keys()):
                if not f"{(reply := replies.get(worker))}.".startswith(f"{wanted}."):
                    found = f"has {what}" if isinstance(reply, str) else f"lacks {what}:"
                    raise InputError(
                        f"The worker {worker} {found} {quoted(reply)}, and this run needs {what} "
                        f"{wanted}. Install the same on every worker, and restart them."
                    )
        self._checked |= new

    def fit(
        self, resources: Resources, workload: Workload, tasks: Sequence[Task]
    ) -> Iterator[tuple[Task, list[Fit]]]:
        threads = max(self._workers().values(), default=1)
        each = replace(resources, kernel_bytes=resources.kernel_bytes // threads)
        fits = self.map(partial(run_task, resources=each), workload, tasks, ahead=len(tasks))
        return zip(tasks, fits, strict=True)

    def map(
        self, function: Callable[[Any, Any], Any], shared: Any, tasks: Sequence[Any], *, ahead: int
    ) -> Iterator[Any]:
        """`function(shared, task)` for each task, in order, with `ahead` under way for a thread."""
        done = 0
        for _ in range(_ATTEMPTS):
            self.require_workers(_REPLACEMENT_WORKER_SECONDS)
            # Dask reruns a dead worker's tasks itself. We step in if no copy of `shared` is left.
            with suppress(OSError, CancelledError, self._killed_worker):
                for result in self._attempt(function, shared, tasks[done:], ahead):
                    done += 1
                    yield result
            if done == len(tasks):
                return
            self._sent = (None, None)
        raise InputError(
            "The workers keep dying, most likely for lack of memory. Give them more, or lower "
            "--kernel-memory or --max-train-rows."
        )

    def _attempt(
        self, function: Callable[[Any, Any], Any], shared: Any, tasks: Sequence[Any], ahead: int
    ) -> Iterator[Any]:
        threads = {name: count for name, count in self._workers().items() if name in self._checked}
        if not (workers := list(threads)):
            return
        if self._sent[0] is not shared:
            [copy] = self._client.scatter([shared], workers, broadcast=True, hash=False)
            self._sent = shared, copy
        submit = partial(self._client.submit, _on_worker, function, self._sent[1])
        futures = (submit(task, workers=workers, pure=False) for task in tasks)
        pending = deque(islice(futures, ahead * sum(threads.values())))
        while pending:
            try:
                result = pending[0].result(timeout=1)
            except TimeoutError:
                if self._workers().keys().isdisjoint(workers):
                    self._client.cancel(list(pending))
                    return
                continue
            pending.popleft()
            pending.extend(islice(futures, 1))
            yield result

    def _workers(self) -> dict[str, int]:
        """Each worker's number of threads."""
        if self._client.status == "running":
            with suppress(OSError):
                return dict(self._client.nthreads())
        raise InputError(
            f"Lost the scheduler at {self._address}. Restart it and run again; with --cache, "
            "finished fits are kept."
        )
