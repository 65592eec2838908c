"""Runs a study's fits: on threads or, with --scheduler, a cluster; and through the cache."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import as_completed
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from importlib import import_module
from operator import call, length_hint
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from pcabench.messages import InputError, Observer
from pcabench.models.base import Fit, Resources
from pcabench.models.svm.solvers import resolve_solver
from pcabench.search.cache import FitCache, prepare_cache_folder
from pcabench.search.cluster import open_cluster
from pcabench.search.held_out import WILD_LOSS, HeldOut
from pcabench.search.inference import name_of_test
from pcabench.search.metrics import Metric
from pcabench.search.results import Candidate, CVResults, Scoring
from pcabench.search.tasks import Task, Workload, run_task
from pcabench.settings.study import Execution
from pcabench.threads import Mapper, Pool, available_cores, numeric_pool, ordered_map

Backend = Callable[[Workload, Sequence[Task]], Iterator[tuple[Task, list[Fit]]]]
"""Runs tasks, and yields each with its fits as it finishes."""
_MOST_ROWS_OF_A_TINY_FIT = 600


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


def evaluate(
    candidates: list[Candidate], workload: Workload, metric: Metric, executor: Executor
) -> CVResults:
    """The table of results. A setting that stands in two roles is fitted once."""
    resampling, targets, splits = workload.resampling, workload.targets, workload.resampling.splits
    held_out = HeldOut.of(splits, targets, resampling.groups, metric)
    held_out = replace(held_out, serial=resampling.method == "time")
    if workload.wants_margins and not np.ptp(held_out.truth):
        problem = f"--metric {metric.name} needs both classes among the held-out rows"
        raise InputError(f"{problem}. Add some of the other class, or give --metric accuracy.")
    guesses = [metric.guess(targets[split.train], held_out.truth) for split in splits]
    guessing = held_out.score(np.repeat(guesses, held_out.sizes))
    rows, test = len(held_out.first_repeat), name_of_test(held_out)
    scoring = Scoring(resampling.method, len(splits), rows, test, guessing, held_out.pooled)
    fits = _fits(list(dict.fromkeys(candidates)), workload, executor)
    return CVResults([_scored(c, fits[c], held_out) for c in candidates], held_out, scoring)


def _scored(candidate: Candidate, fits: list[Fit], held_out: HeldOut) -> Candidate:
    predictions = np.concatenate([fit.predictions for fit in fits])
    losses, metric = held_out.losses(predictions), held_out.metric
    mean, error = held_out.mean_loss(losses), held_out.standard_error(losses)
    return replace(
        candidate,
        score=float(metric.score(mean)),
        standard_error=float(error * held_out.overlap_factor * abs(metric.slope(mean, mean))),
        converged=all(fit.converged for fit in fits) and bool(losses.max() < WILD_LOSS),
        predictions=predictions,
    )


def _fits(
    candidates: list[Candidate], workload: Workload, executor: Executor
) -> dict[Candidate, list[Fit]]:
    """Each candidate's fit on each split."""
    splits, folder = range(len(workload.resampling.splits)), executor.cache_folder
    cache = folder and FitCache(folder, workload, executor.solver)
    parts = {each: cache.fits(each) if cache else {} for each in candidates}
    tasks = [
        Task(split, lacking)
        for batch in _batches(candidates, workload)
        for split in splits
        if (lacking := tuple(each for each in batch if split not in parts[each]))
    ]
    done, total = 0, sum(len(task.candidates) for task in tasks)
    finished = executor.backend(workload, tasks) if tasks else ()
    import_module("scipy.special")  # The choice needs it, and would leave the other cores waiting.
    for task, fits in finished:
        for candidate, fit in zip(task.candidates, fits, strict=True):
            parts[candidate][task.split] = fit
            if cache:
                cache.put(candidate, task.split, fit)
        executor.observer.progress(done := done + len(fits), total, "fits")
    if cache:
        cache.report(executor.observer)
    return {each: [own[at] for at in splits] for each, own in parts.items()}


def _batches(candidates: list[Candidate], workload: Workload) -> Iterable[list[Candidate]]:
    batches: dict[object, list[Candidate]] = {}
    # Handing over a tiny fit takes as long as the fit, and the splits keep every core busy.
    plan = workload.resampling
    are_tiny = len(plan.splits) > 1 and len(plan.training_rows(0)) <= _MOST_ROWS_OF_A_TINY_FIT
    # The slowest go first, so that no core is left alone with one at the end. A fit is slow
    # with many components, and also with very few, since the classes then overlap.
    for each in sorted(candidates, key=lambda c: -(c.k + 64 / c.k) if c.k else -math.inf):
        together = are_tiny or workload.models[each.model].shares_ks
        k = each.k is None if together else each.k
        batches.setdefault((each.scaling, each.model, each.whiten, k), []).append(each)
    # A path through many ks often holds the GIL, so paths are spread among the single fits.
    places: dict[object, float] = {}
    for is_path in (True, False):
        own = [key for key, batch in batches.items() if (batch[0].k != batch[-1].k) == is_path]
        places |= {key: at / len(own) for at, key in enumerate(own)}
    return [batches[key] for key in sorted(places, key=places.__getitem__)]
