"""Gets every fit that a sweep needs: from the cache if it can, else from a back end."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor, as_completed
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from pcabench.analysis.classifier import Fit
from pcabench.execution.cache import FitCache
from pcabench.execution.tasks import Backend, Task, Workload, run_task


class Setting(NamedTuple):
    scaling: str
    k: int | None
    """None means no PCA."""
    C: float


def thread_backend(pool: Executor) -> Backend:
    def run(workload: Workload, tasks: Sequence[Task]) -> Iterator[tuple[Task, list[Fit]]]:
        pending = {pool.submit(run_task, workload, task): task for task in tasks}
        for future in as_completed(pending):
            yield pending.pop(future), future.result()

    return run


@dataclass
class Runner:
    workload: Workload
    splits: int
    costs: tuple[float, ...]
    backend: Backend
    cache: FitCache | None
    on_progress: Callable[[int, int], None]
    reused: int = field(default=0, init=False)
    computed: int = field(default=0, init=False)

    def fit(self, wanted: Sequence[tuple[str, int | None]]) -> dict[Setting, Fit]:
        """Fit each (scaling, k) at every C. A setting's fit joins all splits, end to end."""
        fits: dict[tuple[Setting, int], Fit] = {}
        tasks = []
        # The slowest go first, so that no core is left alone with one at the end.
        for scaling, k in sorted(wanted, key=lambda each: -(each[1] or np.inf)):
            for split in range(self.splits):
                task = Task(scaling, split, k, self.costs)
                cached = self._cached(task)
                fits |= {(Setting(scaling, k, cost), split): fit for cost, fit in cached.items()}
                if costs := tuple(cost for cost in self.costs if cost not in cached):
                    tasks.append(replace(task, costs=costs))
        self.reused += len(fits)

        total = self.computed + sum(len(task.costs) for task in tasks)
        for task, finished in self.backend(self.workload, tasks) if tasks else ():
            for cost, fit in zip(task.costs, finished, strict=True):
                fits[Setting(task.scaling, task.k, cost), task.split] = fit
                if self.cache:
                    self.cache.put(task, cost, fit)
            self.computed += len(finished)
            self.on_progress(self.computed, total)

        settings = [Setting(scaling, k, cost) for scaling, k in wanted for cost in self.costs]
        return {
            setting: _joined([fits[setting, split] for split in range(self.splits)])
            for setting in settings
        }

    def _cached(self, task: Task) -> dict[float, Fit]:
        if self.cache is None:
            return {}
        return {cost: fit for cost in task.costs if (fit := self.cache.get(task, cost))}


def _joined(fits: list[Fit]) -> Fit:
    predictions = np.concatenate([fit.predictions for fit in fits])
    return Fit(predictions, converged=all(fit.converged for fit in fits))
