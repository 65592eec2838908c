"""The unit of work: one kernel, fitted for each value of C."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from pcabench.analysis.classifier import Fit, fit_and_predict
from pcabench.analysis.memory import KernelMemory
from pcabench.analysis.scaling import Scaler
from pcabench.arrays import Floats, Ints


@dataclass(frozen=True)
class Projection:
    """One scaling of one split, decomposed once. Any k is a slice of the scores."""

    scaler: Scaler
    test_scaler: Scaler
    train_rows: Ints
    fitting_rows: Ints
    test_rows: Ints
    fitting_scores: Floats
    test_scores: Floats


@dataclass(frozen=True)
class Workload:
    """All that the tasks share. A cluster receives it once."""

    features: Floats
    labels: Ints
    projections: dict[tuple[str, int], Projection]
    kernel: str
    gamma: str | float
    memory: KernelMemory


@dataclass(frozen=True)
class Task:
    scaling: str
    split: int
    k: int | None
    """None means no PCA."""
    costs: tuple[float, ...]


Backend = Callable[[Workload, Sequence[Task]], Iterator[tuple[Task, list[Fit]]]]
"""Runs tasks, and yields each with its fits as it finishes."""


def run_task(workload: Workload, task: Task) -> list[Fit]:
    projection = workload.projections[task.scaling, task.split]
    if task.k is None:
        train, test, gamma = _without_pca(workload, projection)
    else:
        train = np.ascontiguousarray(projection.fitting_scores[:, : task.k])
        test = np.ascontiguousarray(projection.test_scores[:, : task.k])
        gamma = workload.gamma
    return fit_and_predict(
        train,
        workload.labels[projection.fitting_rows],
        test,
        kernel_name=workload.kernel,
        gamma=gamma,
        costs=task.costs,
        memory=workload.memory,
    )


def _without_pca(workload: Workload, projection: Projection) -> tuple[Floats, Floats, str | float]:
    train = projection.scaler.apply(workload.features[projection.fitting_rows])
    test = projection.test_scaler.apply(workload.features[projection.test_rows])
    if workload.kernel == "poly":
        return train, test, "scale"
    # A shift changes neither an RBF nor a linear SVC, and centring keeps their kernels accurate.
    # Gamma still comes from the columns as they were.
    variance, mean = float(train.var()), train.mean(axis=0)
    return train - mean, test - mean, 1 / (train.shape[1] * variance) if variance else 1.0
