"""What runs a study's work: threads, or with --scheduler a cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import as_completed
from contextlib import ExitStack, contextmanager
from functools import partial
from operator import call, length_hint
from pathlib import Path
from typing import Any, NamedTuple

from pcabench.messages import Observer
from pcabench.models.base import Fit, Resources
from pcabench.models.svm.solvers import resolve_solver
from pcabench.search.cache import prepare_cache_folder
from pcabench.search.cluster import open_cluster
from pcabench.search.tasks import Task, Workload, run_task
from pcabench.settings.study import Execution
from pcabench.threads import Mapper, Pool, available_cores, numeric_pool, ordered_map

Backend = Callable[[Workload, Sequence[Task]], Iterator[tuple[Task, list[Fit]]]]
"""Runs tasks, and yields each with its fits as it finishes."""


class Executor(NamedTuple):
    """Where work runs: fits on `backend`, a large file's parts on `mapper`, the rest on `pool`."""

    pool: Pool
    backend: Backend
    mapper: Mapper
    solver: str
    cache_folder: Path | None
    observer: Observer


@contextmanager
def open_executor(settings: Execution, observer: Observer) -> Iterator[Executor]:
    """The executor that the settings ask for. A wrong solver, folder or address fails here."""
    solver, jobs = resolve_solver(settings.solver), settings.jobs or available_cores()
    memory, folder = settings.kernel_memory * 2**20, None
    if settings.cache:
        prepare_cache_folder(folder := Path(settings.cache))
    with numeric_pool(jobs) as pool, ExitStack() as stack:
        resources = Resources(solver, memory // jobs)
        stack.callback(resources.stop.append, 1)
        backend: Backend = partial(_run_on_threads, pool, resources)
        # Only a few parts ahead, so that memory stays flat.
        mapper: Mapper = partial(ordered_map, pool, ahead=jobs + 1)
        if settings.scheduler:
            cluster = stack.enter_context(open_cluster(settings.scheduler, solver))
            backend = partial(cluster.fit, Resources(solver, memory))
            mapper = partial(cluster.map, call, ahead=2)
        yield Executor(pool, backend, partial(_counted, observer, mapper), solver, folder, observer)


def _counted(observer: Observer, mapper: Mapper, function: Any, parts: Any) -> Iterator[Any]:
    for done, result in enumerate(mapper(function, parts), start=1):
        observer.progress(done, length_hint(parts), "parts")
        yield result


def _run_on_threads(
    pool: Pool, resources: Resources, workload: Workload, tasks: Sequence[Task]
) -> Iterator[tuple[Task, list[Fit]]]:
    pending = {pool.submit(run_task, workload, task, resources): task for task in tasks}
    return ((pending.pop(future), future.result()) for future in as_completed(pending))
