"""Fits scikit-learn's SVC for several values of C on one kernel, and predicts by BLAS."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import accumulate, pairwise

import numpy as np
import sklearn
from sklearn.svm import SVC

from pcabench.analysis.kernel import Kernel, KernelMemory
from pcabench.arrays import Floats, Ints

_CELLS_PER_BLOCK = 80_000
_MOST_MARGINS = 4_000_000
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
            else Fit(_predict(model, kernel, test), converged=model.fit_status_ == 0)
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
    """libsvm's one-against-one vote, as matrix products."""
    classes = len(model.classes_)
    # scikit-learn flips the signs of a two-class model.
    sign = -1.0 if classes == 2 else 1.0
    coefficients, intercepts = sign * model.dual_coef_.T, sign * model.intercept_
    bounds = list(pairwise([0, *accumulate(model.n_support_.tolist())]))
    groups = [model.support_[start:end] for start, end in bounds]
    weights = [np.ascontiguousarray(coefficients[start:end]) for start, end in bounds]
    first, second = _class_pairs(classes)
    step = max(
        1, min(max(_CELLS_PER_BLOCK // max(map(len, groups)), 128), _MOST_MARGINS // classes**2)
    )

    winners = []
    # pulls[a, row, b]: class a's support vectors against its b-th rival.
    for pulls in kernel.weighted_sums(test, groups, weights, step):
        rows = pulls.shape[1]
        margins = pulls[first, :, second - 1] + pulls[second, :, first] + intercepts[:, None]
        votes = np.where(margins > 0, first[:, None], second[:, None]) + classes * np.arange(rows)
        tally = np.bincount(votes.ravel(), minlength=classes * rows)
        winners.append(tally.reshape(rows, classes).argmax(axis=1))
    return np.asarray(model.classes_[np.concatenate(winners)], dtype=np.int64)


@lru_cache(maxsize=4)
def _class_pairs(classes: int) -> tuple[Ints, Ints]:
    return np.triu_indices(classes, 1)
