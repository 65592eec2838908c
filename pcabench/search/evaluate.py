"""Turns candidates into a table of results, with fits from memory, the cache or the executor."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from pcabench.messages import InputError
from pcabench.models.base import Fit, Model
from pcabench.schema.dataset import Dataset
from pcabench.search.execution import Executor, Task, Workload
from pcabench.search.folds import Fold
from pcabench.search.held_out import WILD_LOSS, HeldOut
from pcabench.search.inference import name_of_test
from pcabench.search.metrics import Metric
from pcabench.search.resampling import Resampling
from pcabench.search.results import Candidate, CVResults, Scoring

_MOST_ROWS_OF_A_TINY_FIT = 600


class Evaluator:
    """Scores candidates on one resampling by one metric. It never fits a setting twice."""

    def __init__(
        self,
        dataset: Dataset,
        resampling: Resampling,
        folds: Mapping[str, list[Fold]],
        models: Mapping[str, Model],
        metric: Metric,
        executor: Executor,
    ) -> None:
        targets, splits, margins = dataset.targets, resampling.splits, metric.response == "margins"
        assert targets is not None
        self._workload = Workload(dataset.features, targets, resampling, folds, models, margins)
        self._held_out = held_out = replace(
            HeldOut.of(splits, targets, resampling.groups, metric),
            serial=resampling.method == "time",
        )
        if margins and not np.ptp(held_out.truth):
            problem = f"--metric {metric.name} needs both classes among the held-out rows"
            raise InputError(f"{problem}. Add some of the other class, or give --metric accuracy.")
        guesses = [metric.guess(targets[split.train], held_out.truth) for split in splits]
        guessing = held_out.score(np.repeat(guesses, held_out.sizes))
        rows, test = len(held_out.first_repeat), name_of_test(held_out)
        self._scoring = Scoring(resampling.method, len(splits), rows, test, guessing)
        self._executor, self._known, self._computed = executor, dict[Candidate, Fit](), 0
        self.cache = None
        if executor.cache_folder:
            from pcabench.search.cache import FitCache

            self.cache = FitCache(executor.cache_folder, self._workload, executor.solver)

    def evaluate(self, candidates: Sequence[Candidate]) -> CVResults:
        self._fit([each for each in dict.fromkeys(candidates) if each not in self._known])
        return CVResults(list(map(self._scored, candidates)), self._held_out, self._scoring)

    def _scored(self, candidate: Candidate) -> Candidate:
        fit, held_out, metric = self._known[candidate], self._held_out, self._held_out.metric
        losses = held_out.losses(fit.predictions)
        mean, error = held_out.mean_loss(losses), held_out.standard_error(losses)
        return replace(
            candidate,
            score=float(metric.score(mean)),
            standard_error=float(error * held_out.overlap_factor * abs(metric.slope(mean, mean))),
            converged=fit.converged and bool(losses.max() < WILD_LOSS),
            predictions=fit.predictions,
        )

    def _fit(self, candidates: list[Candidate]) -> None:
        splits = range(self._held_out.splits)
        parts = {each: self.cache.fits(each) if self.cache else {} for each in candidates}
        tasks = [
            Task(split, lacking)
            for batch in self._batches(candidates)
            for split in splits
            if (lacking := tuple(each for each in batch if split not in parts[each]))
        ]
        total = self._computed + sum(len(task.candidates) for task in tasks)
        for task, fits in self._executor.backend(self._workload, tasks) if tasks else ():
            for candidate, fit in zip(task.candidates, fits, strict=True):
                parts[candidate][task.split] = fit
                if self.cache:
                    self.cache.put(candidate, task.split, fit)
            self._computed += len(fits)
            self._executor.observer.progress(self._computed, total, "fits")
        for candidate, found in parts.items():
            joined = np.concatenate([found[split].predictions for split in splits])
            self._known[candidate] = Fit(joined, all(fit.converged for fit in found.values()))

    def _batches(self, candidates: list[Candidate]) -> Iterable[list[Candidate]]:
        batches: dict[object, list[Candidate]] = {}
        # Handing over a tiny fit takes as long as the fit, and the splits keep every core busy.
        rows = len(self._workload.resampling.training_rows(0))
        are_tiny = self._held_out.splits > 1 and rows <= _MOST_ROWS_OF_A_TINY_FIT
        # The slowest go first, so that no core is left alone with one at the end. A fit is slow
        # with many components, and also with very few, since the classes then overlap.
        for each in sorted(candidates, key=lambda c: -(c.k + 64 / c.k) if c.k else -math.inf):
            together = are_tiny or self._workload.models[each.model].shares_ks
            k = each.k is None if together else each.k
            batches.setdefault((each.scaling, each.model, each.whiten, k), []).append(each)
        return batches.values()
