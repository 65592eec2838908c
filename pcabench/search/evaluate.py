"""Turns candidates into a table of results, with fits from the cache or the executor."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from pcabench.messages import InputError
from pcabench.models.base import Fit
from pcabench.search.cache import FitCache
from pcabench.search.execution import Executor
from pcabench.search.held_out import WILD_LOSS, HeldOut
from pcabench.search.inference import name_of_test
from pcabench.search.metrics import Metric
from pcabench.search.results import Candidate, CVResults, Scoring
from pcabench.search.tasks import Task, Workload

_MOST_ROWS_OF_A_TINY_FIT = 600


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
    for task, fits in executor.backend(workload, tasks) if tasks else ():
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
    return batches.values()
