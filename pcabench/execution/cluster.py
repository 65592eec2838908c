"""The Dask back end: the same tasks, on other machines."""

import importlib.metadata
import logging
import queue
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import Any

from pcabench.analysis.classifier import Fit
from pcabench.errors import InputError
from pcabench.execution.tasks import Backend, Task, Workload, run_task
from pcabench.notes import quoted

_CONNECT_SECONDS = 4
_FIRST_WORKER_SECONDS = 3
# Long enough for a nanny to restart a worker that crashed.
_REPLACEMENT_WORKER_SECONDS = 15
_ATTEMPTS = 3


@contextmanager
def dask_backend(address: str) -> Iterator[Backend]:
    try:
        import distributed
    except ImportError:
        raise InputError(
            "--scheduler needs Dask, the extra pcabench[dask]. Install it with: "
            'pip install "dask[distributed]"'
        ) from None
    dask: Any = distributed  # Its public API is only partly typed.
    with _logs_silenced():
        try:
            client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError, TypeError):
            raise InputError(
                f"No Dask scheduler answers at {quoted(address)}. Start one with "
                "`dask scheduler`, and give the address that it prints: tcp://HOST:8786."
            ) from None
        try:
            cluster = _Cluster(client, address, dask.KilledWorker)
            cluster.require_workers(_FIRST_WORKER_SECONDS)
            yield cluster.run
        finally:
            with suppress(OSError):
                client.close(timeout=2)


@contextmanager
def _logs_silenced() -> Iterator[None]:
    """Failures become our own one-line messages, so Dask's logged tracebacks would be noise."""
    loggers = [logging.getLogger(name) for name in ("distributed", "distributed.client")]
    levels = [logger.level for logger in loggers]
    for logger in loggers:
        logger.setLevel(logging.CRITICAL + 1)
    try:
        yield
    finally:
        for logger, level in zip(loggers, levels, strict=True):
            logger.setLevel(level)


def _version_probe() -> Callable[[], dict[str, str | None]]:
    # A nested function is sent by value, so it runs even on a worker that lacks pcabench.
    def probe() -> dict[str, str | None]:
        versions: dict[str, str | None] = {}
        for package in ("pcabench", "scikit-learn"):
            try:
                versions[package] = importlib.metadata.version(package)
            except importlib.metadata.PackageNotFoundError:
                versions[package] = None
        return versions

    return probe


class _Cluster:
    def __init__(self, client: Any, address: str, killed_worker: type[Exception]) -> None:
        self._client = client
        self._address = address
        self._killed_worker = killed_worker
        self._shared: Any = None

    def require_workers(self, patience: float) -> None:
        deadline = time.monotonic() + patience
        while not self._workers():
            if time.monotonic() > deadline:
                raise InputError(
                    f"The scheduler at {self._address} has no workers. Start some with "
                    f"`dask worker {self._address}`."
                )
            time.sleep(0.2)
        probe = _version_probe()
        ours = probe()
        for worker, theirs in self._client.run(probe, on_error="ignore").items():
            for package, version in ours.items():
                if theirs[package] != version:
                    found = (
                        f"has {package} {theirs[package]}"
                        if theirs[package]
                        else f"lacks {package}"
                    )
                    raise InputError(
                        f"The worker {worker} {found}, and this run needs {package} {version}. "
                        "Install the same version on every worker, and restart them."
                    )

    def run(self, workload: Workload, tasks: Sequence[Task]) -> Iterator[tuple[Task, list[Fit]]]:
        remaining = dict.fromkeys(tasks)
        for _ in range(_ATTEMPTS):
            # Dask reruns a dead worker's tasks itself. We step in if no copy of the data is left.
            with suppress(OSError):
                for task, fits in self._attempt(workload, list(remaining)):
                    del remaining[task]
                    yield task, fits
            if not remaining:
                return
            self._shared = None
            self.require_workers(_REPLACEMENT_WORKER_SECONDS)
        raise InputError(
            "The workers keep dying, most likely for lack of memory. Give them more, or lower "
            "--kernel-memory or --max-train-rows."
        )

    def _attempt(self, workload: Workload, tasks: list[Task]) -> Iterator[tuple[Task, list[Fit]]]:
        if self._shared is None:
            [self._shared] = self._client.scatter([workload], broadcast=True, hash=False)
        futures = self._client.map(run_task, [self._shared] * len(tasks), tasks, pure=False)
        pending = dict(zip(futures, tasks, strict=True))
        finished: queue.SimpleQueue[Any] = queue.SimpleQueue()
        for future in futures:
            future.add_done_callback(finished.put)
        while pending:
            try:
                future = finished.get(timeout=1)
            except queue.Empty:
                if not self._workers():
                    return
                continue
            task = pending.pop(future)
            if future.status != "cancelled":
                with suppress(self._killed_worker, CancelledError):
                    yield task, future.result(timeout=_REPLACEMENT_WORKER_SECONDS)

    def _workers(self) -> int:
        if self._client.status == "running":
            with suppress(OSError):
                return len(self._client.nthreads())
        raise InputError(
            f"Lost the scheduler at {self._address}. Restart it and run again; with --cache, "
            "finished fits are kept."
        )
