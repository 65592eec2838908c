"""Runs the fits of a sweep, and has them judged."""

from concurrent.futures import Executor
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from pcabench.analysis.memory import KernelMemory, kernel_cells
from pcabench.analysis.scoring import HeldOut
from pcabench.arrays import Floats, Ints
from pcabench.data.dataset import Dataset
from pcabench.execution.cache import FitCache, prepare_cache_folder
from pcabench.execution.cluster import dask_backend
from pcabench.execution.forks import forking_backend
from pcabench.execution.runner import Runner, thread_backend
from pcabench.execution.tasks import Backend, Workload
from pcabench.experiment.settings import Experiment
from pcabench.notes import Note, listed
from pcabench.study.evaluation import Plan
from pcabench.study.judgement import Judgement, judge
from pcabench.study.observer import Observer
from pcabench.study.scoreboard import Scoreboard
from pcabench.study.sweep import Sweep
from pcabench.study.versions import versions
from pcabench.threads import available_cores

_MOST_ROWS_FOR_EXTRA_FITS = 5000


@dataclass(frozen=True)
class Outcome:
    board: Scoreboard
    judgement: Judgement
    rule_accuracies: dict[int, float]
    """In the chosen scaling, by k."""


def open_backend(
    experiment: Experiment, pool: Executor, *, may_fork: bool
) -> AbstractContextManager[Backend]:
    if experiment.cache:
        prepare_cache_folder(Path(experiment.cache))
    if experiment.scheduler and experiment.classify:
        return dask_backend(experiment.scheduler)
    threads = thread_backend(pool)
    jobs = experiment.jobs or available_cores()
    return nullcontext(forking_backend(jobs, threads) if may_fork else threads)


def classify(
    dataset: Dataset,
    sweep: Sweep,
    plan: Plan,
    experiment: Experiment,
    backend: Backend,
    buffers: list[Floats],
    observer: Observer,
    notes: list[Note],
) -> Outcome | None:
    if not experiment.classify or dataset.labels is None:
        return None
    workload = _workload(dataset, dataset.labels, sweep, experiment, buffers)
    cache = None
    if experiment.cache:
        settings = {key: getattr(experiment, key) for key in ("whiten", "missing", "quirks")}
        cache = FitCache(Path(experiment.cache), workload, settings | versions())
    runner = Runner(workload, len(plan.splits), experiment.C, backend, cache, observer.fits)
    held_out = HeldOut(plan.splits, dataset.labels, dataset.groups, experiment.metric == "balanced")

    if held_out.pooled:
        message = (
            "The folds differ much in size or in classes, so each score pools all held-out rows."
        )
        notes.append(Note("pooled-scores", message))

    observer.stage("Fitting")
    fits = runner.fit(
        [(name, k) for name, each in sweep.scalings.items() for k in [*each.ks, None]]
    )
    board = Scoreboard(fits, held_out)
    for setting, correct in zip(board.settings, board.correct, strict=True):
        observer.scored(setting.scaling, setting.k, correct)
    judgement = judge(board, sweep.dictated, experiment, notes)

    # Rules may point outside the sweep. Those counts are scored for the table of rules only, and
    # are no candidates, so that the sweep stays what the user asked for.
    name = board.settings[judgement.chosen].scaling
    scaling = sweep.scalings[name]
    ks = {max(k, 1) for k in scaling.answers.ks.values() if k is not None and k <= scaling.rank}
    outside = sorted(ks - set(scaling.ks))
    rows = max(len(each.fitting_rows) for each in workload.projections.values())
    if outside and experiment.sweep and rows > _MOST_ROWS_FOR_EXTRA_FITS:
        message = (
            f"The rules' k = {listed(map(str, outside))} lie outside --sweep, and are not scored"
        )
        notes.append(
            Note("rules-unscored", f"{message}: fits are slow at this size. Add them to --sweep.")
        )
    else:
        fits |= runner.fit([(name, k) for k in outside])
    accuracies: dict[int, float] = {}
    for setting, fit in fits.items():
        if setting.scaling == name and setting.k in ks and setting.k and fit.converged:
            score = float(held_out.score(fit.predictions == held_out.truth))
            accuracies[setting.k] = max(score, accuracies.get(setting.k, 0.0))

    if cache:
        observer.status(f"Cache: reused {runner.reused:,} fits, computed {runner.computed:,}.")
        if cache.write_failure:
            observer.status(f"Some fits could not be cached: {cache.write_failure}.")
    return Outcome(board, judgement, accuracies)


def _workload(
    dataset: Dataset, labels: Ints, sweep: Sweep, experiment: Experiment, buffers: list[Floats]
) -> Workload:
    projections = {
        (name, number): prepared.projection
        for name, scaling in sweep.scalings.items()
        for number, prepared in enumerate(scaling.splits)
        if prepared.projection is not None
    }
    cells = max(
        kernel_cells(np.bincount(labels[each.fitting_rows])) for each in projections.values()
    )
    memory = KernelMemory(experiment.kernel_memory * 2**20, cells, buffers)
    gamma = experiment.gamma or "auto"
    return Workload(dataset.features, labels, projections, experiment.kernel, gamma, memory)
