"""The unit of work, and what runs it: threads, or with --scheduler a cluster."""

import platform
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import as_completed
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from operator import call, length_hint
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pcabench.arrays import Cells, Matrix
from pcabench.messages import Observer
from pcabench.models.base import Fit, Model, Resources, Trial
from pcabench.models.svm.solvers import resolve_solver
from pcabench.search.folds import Fold
from pcabench.search.resampling import Resampling
from pcabench.search.results import Candidate
from pcabench.settings.study import Execution
from pcabench.threads import Pool, available_cores, numeric_pool, ordered_map
from pcabench.version import __version__


@dataclass(frozen=True)
class Workload:
    """All that the tasks share. A cluster receives it once."""

    features: Matrix
    targets: Cells
    resampling: Resampling
    folds: Mapping[str, list[Fold]]
    models: Mapping[str, Model]
    wants_margins: bool


@dataclass(frozen=True)
class Task:
    """Candidates for one split that differ only in their parameters, and perhaps in k."""

    split: int
    candidates: tuple[Candidate, ...]


Backend = Callable[[Workload, Sequence[Task]], Iterator[tuple[Task, list[Fit]]]]
"""Runs tasks, and yields each with its fits as it finishes."""


class Executor(NamedTuple):
    """Where a study's work runs. The fits go to `backend`, and all else to `pool`."""

    pool: Pool
    backend: Backend
    solver: str
    cache_folder: Path | None
    observer: Observer


@contextmanager
def open_executor(settings: Execution, observer: Observer, *, fits: bool) -> Iterator[Executor]:
    """A wrong solver, folder or address fails here, before any work."""
    solver, jobs = resolve_solver(settings.solver), settings.jobs or available_cores()
    memory, folder = settings.kernel_memory * 2**20, None
    if settings.cache:
        from pcabench.search.cache import prepare_cache_folder

        prepare_cache_folder(folder := Path(settings.cache))
    with numeric_pool(jobs) as pool, ExitStack() as stack:
        resources = Resources(solver, memory // jobs)
        stack.callback(resources.stop.append, 1)
        backend: Backend = partial(_run_on_threads, pool, resources)
        if settings.scheduler and fits:
            from pcabench.search.cluster import open_cluster

            cluster = stack.enter_context(open_cluster(settings.scheduler, solver))
            backend = partial(cluster.fit, Resources(solver, memory))
        observer.stage("Decomposing")
        yield Executor(pool, backend, solver, folder, observer)


def map_on_workers(
    settings: Execution, observer: Observer, function: Callable[[Any], Any], parts: Iterable[Any]
) -> Iterator[Any]:
    """For the parts of a large file: in order, and only a few ahead, so that memory stays flat."""
    jobs, total = settings.jobs or available_cores(), length_hint(parts)
    with ExitStack() as stack:
        if settings.scheduler:
            from pcabench.search.cluster import open_cluster

            cluster = stack.enter_context(open_cluster(settings.scheduler, resolve_solver("auto")))
            results = cluster.map(call, function, list(parts), ahead=2)
        else:
            results = ordered_map(
                stack.enter_context(numeric_pool(jobs)), function, parts, jobs + 1
            )
        for done, result in enumerate(results, start=1):
            observer.progress(done, total, "parts")
            yield result


def _run_on_threads(
    pool: Pool, resources: Resources, workload: Workload, tasks: Sequence[Task]
) -> Iterator[tuple[Task, list[Fit]]]:
    pending = {pool.submit(run_task, workload, task, resources): task for task in tasks}
    for future in as_completed(pending):
        yield pending.pop(future), future.result()


def run_task(workload: Workload, task: Task, resources: Resources) -> list[Fit]:
    at, candidates, first = task.split, task.candidates, task.candidates[0]
    resampling = workload.resampling
    model, fold = workload.models[first.model], workload.folds[first.scaling][at]
    rows, seen = resampling.training_rows(at, is_slow=model.is_slow), resampling.training_rows(at)
    ks = sorted({each.k for each in candidates if each.k})
    if not ks and model.is_least_squares and fold.is_whole:
        ks = [len(fold.eigenvalues)]
    if not ks or model.finds_components:
        train = fold.recipe.transform(workload.features[rows])
        test = workload.features[resampling.splits[at].test]
        test = fold.recipe.recipe.transform_held_out(fold.recipe, test)
    else:
        train, test = fold.train[:, : ks[-1]], fold.test[:, : ks[-1]]
        train = train[np.searchsorted(seen, rows)] if len(rows) < len(seen) else train
        spreads = np.sqrt(fold.eigenvalues[: ks[-1]]) if first.whiten else 1.0
        train, test = train / spreads, test / spreads

    trial = Trial(train, workload.targets[rows], test)
    resources = replace(resources, response="margins") if workload.wants_margins else resources
    grid = list({repr(each.params): each.params for each in candidates}.values())
    if not ks:
        return model.predict_grid(trial, grid, resources)
    path = model.predict_path
    if model.is_least_squares and len(rows) < len(resampling.splits[at].train):
        # The coordinates of a sample are correlated.
        path = partial(Model.predict_path, model)
    fits = dict(zip(ks, path(trial, ks, grid, resources), strict=True))
    return [fits[each.k or ks[0]][grid.index(each.params)] for each in candidates]


@cache
def versions(solver: str) -> Mapping[str, str]:
    """Those that a result depends on. Importing scikit-learn would take longer than most runs."""
    from importlib.metadata import version

    libraries = {name: version(name) for name in ("numpy", "scikit-learn", "scipy", "pandas")}
    own = {"pcabench": __version__, "python": platform.python_version()}
    return own | libraries | {"solver": solver}
