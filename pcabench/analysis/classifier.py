"""Fits scikit-learn's SVC for several values of C on one kernel, and predicts by BLAS."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sklearn
from sklearn.svm import SVC

from pcabench.analysis import voting
from pcabench.analysis.kernel import Kernel, KernelMemory
from pcabench.arrays import Floats, Ints

# A rough (single-precision) kernel sends the solver down another path, which ends within its
# tolerance of 0.001. Margins then move by about that much, so closer votes are redone exactly.
_ROUGH_DOUBT = 0.005
# C and the size of the points both magnify the kernel's rounding error of 1e-7.
_ROUGH_MOST_MAGNIFICATION = 1000
# Elsewhere, redoing the close votes costs more than the rough kernel saves.
_ROUGH_LEAST_ROWS = 2000
_ROUGH_CLASSES = range(8, 31)
_ROUGH_TEST_ROWS_PER_PAIR = 60
# SVC draws a seed that it does not use here, by default from numpy's global generator.
_UNUSED_SEEDS = np.random.RandomState(0)


@dataclass(frozen=True)
class Fit:
    predictions: Ints
    converged: bool


def iteration_cap(rows: int) -> int:
    """Far more than a well-scaled problem needs; an unscaled linear one could run for hours."""
    return max(100_000, 100 * rows)


def fit_and_predict(
    train: Floats,
    labels: Ints,
    test: Floats,
    *,
    kernel_name: str,
    gamma: str | float,
    costs: Sequence[float],
    memory: KernelMemory,
) -> list[Fit]:
    # libsvm works on one pair of classes at a time, in this same order. Sorted, it reads the
    # kernel in runs instead of all over each row, which takes a third less time.
    order = np.argsort(labels, kind="stable")
    train, labels = train[order], labels[order]
    kernel = Kernel(kernel_name, _gamma_value(gamma, train), train)
    if memory.precomputes and _rough_kernel_pays(kernel, labels, len(test), max(costs)):
        kernel = Kernel(kernel.name, kernel.gamma, train, rough=True)

    def predict(model: SVC) -> Ints:
        if kernel.rough:
            return _predict_settling_close_votes(model, kernel, labels, test, memory)
        return _predict(model, kernel, test)

    with (
        # Our inputs are checked already, and on small tables the checks outweigh the fit.
        sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
        np.errstate(over="ignore", invalid="ignore"),
    ):
        with memory.borrow(len(train)) as gram:
            if gram is not None:
                kernel.fill(gram)
            models = [_fit(kernel, gram, labels, cost) for cost in costs]
        return [
            Fit(np.full(len(test), labels[0]), converged=False)
            if model is None
            else Fit(predict(model), converged=model.fit_status_ == 0)
            for model in models
        ]


def _gamma_value(gamma: str | float, train: Floats) -> float:
    if gamma == "auto":
        return 1 / int(train.shape[1])
    if gamma == "scale":
        variance = float(train.var())
        return 1 / (int(train.shape[1]) * variance) if variance else 1.0
    return float(gamma)


def _fit(kernel: Kernel, gram: Floats | None, labels: Ints, cost: float) -> SVC | None:
    """Return None where the kernel's values overflow the solver."""
    model = SVC(
        C=cost,
        kernel=kernel.name if gram is None else "precomputed",
        gamma=kernel.gamma,
        max_iter=iteration_cap(len(labels)),
        random_state=_UNUSED_SEEDS,
    )
    try:
        return model.fit(kernel.points if gram is None else gram, labels)
    except ValueError as error:
        if "not finite" not in str(error):
            raise
        return None


def _predict(model: SVC, kernel: Kernel, test: Floats) -> Ints:
    blocks = voting.margin_blocks(model, kernel, test)
    found = np.concatenate([voting.winners(margins, len(model.classes_)) for margins in blocks])
    return np.asarray(model.classes_[found], dtype=np.int64)


def _rough_kernel_pays(kernel: Kernel, labels: Ints, test_rows: int, cost: float) -> bool:
    """Whether single precision is accurate enough, and its close votes few enough to redo."""
    if kernel.name != "rbf" or len(labels) < _ROUGH_LEAST_ROWS:
        return False
    classes = len(np.unique(labels))
    return (
        classes in _ROUGH_CLASSES
        and test_rows <= _ROUGH_TEST_ROWS_PER_PAIR * math.comb(classes, 2)
        and cost * max(kernel.largest_exponent, 1) <= _ROUGH_MOST_MAGNIFICATION
    )


def _predict_settling_close_votes(
    model: SVC, rough: Kernel, labels: Ints, test: Floats, memory: KernelMemory
) -> Ints:
    """libsvm solves each pair of classes on its own, so one pair can be redone exactly."""
    classes = len(model.classes_)
    margins = np.hstack(list(voting.margin_blocks(model, rough, test)))
    deciding = voting.deciding_votes(margins, classes, _ROUGH_DOUBT)
    pairs = model.classes_[np.column_stack(voting.class_pairs(classes))]
    for pair in np.flatnonzero(deciding.any(axis=1)):
        rows = np.isin(labels, pairs[pair])
        (exact,) = fit_and_predict(
            rough.points[rows],
            labels[rows],
            test[deciding[pair]],
            kernel_name=rough.name,
            gamma=rough.gamma,
            costs=[model.C],
            memory=memory,
        )
        margins[pair, deciding[pair]] = np.where(exact.predictions == pairs[pair, 0], 1, -1)
    return np.asarray(model.classes_[voting.winners(margins, classes)], dtype=np.int64)
