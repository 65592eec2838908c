"""Fits and predicts as scikit-learn's SVC does, in single precision where that changes nothing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sklearn

from pcabench.analysis import voting
from pcabench.analysis.kernel import Kernel
from pcabench.analysis.memory import KernelMemory, goes_by_pairs
from pcabench.analysis.solver import solve
from pcabench.analysis.voting import Machine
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

# An exactly trained machine can still vote in single precision, and redo its close rows.
_SCREEN_LEAST_CELLS = 2_000_000
_SCREEN_ERROR_PER_WEIGHT = 1e-6
_SCREEN_MOST_DOUBT = 0.1


@dataclass(frozen=True)
class Fit:
    predictions: Ints
    converged: bool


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
        kernel = kernel.roughened()

    def finish(machine: Machine | None, cost: float) -> Fit:
        if machine is None:
            return Fit(np.full(len(test), labels[0]), converged=False)
        if kernel.rough:
            winners = _winners_refitting_close_pairs(machine, kernel, labels, test, cost, memory)
        else:
            winners = _winners(machine, kernel, test)
        return Fit(machine.classes[winners].astype(np.int64), machine.converged)

    with (
        # Our inputs are checked already, and on small tables the checks outweigh the fit.
        sklearn.config_context(assume_finite=True, skip_parameter_validation=True),
        np.errstate(over="ignore", invalid="ignore"),
    ):
        return list(map(finish, solve(kernel, labels, costs, memory), costs))


def _gamma_value(gamma: str | float, train: Floats) -> float:
    if gamma == "auto":
        return 1 / int(train.shape[1])
    if gamma == "scale":
        variance = float(train.var())
        return 1 / (int(train.shape[1]) * variance) if variance else 1.0
    return float(gamma)


def _winners(machine: Machine, kernel: Kernel, test: Floats) -> Ints:
    classes, doubt = len(machine.classes), _screening_doubt(machine, kernel, len(test))
    if doubt is None:
        return _exact_winners(machine, kernel, test)
    blocks = [
        (voting.winners(margins, classes), voting.deciding_votes(margins, classes, doubt).any(0))
        for margins in voting.margin_blocks(machine, kernel.roughened(), test)
    ]
    winners, close = map(np.concatenate, zip(*blocks, strict=True))
    if close.any():
        winners[close] = _exact_winners(machine, kernel, test[close])
    return np.asarray(winners)


def _exact_winners(machine: Machine, kernel: Kernel, test: Floats) -> Ints:
    blocks = voting.margin_blocks(machine, kernel, test)
    return np.concatenate([voting.winners(margins, len(machine.classes)) for margins in blocks])


def _screening_doubt(machine: Machine, kernel: Kernel, test_rows: int) -> float | None:
    """How far single precision could move a margin; None where it would not pay."""
    if kernel.name != "rbf" or test_rows * sum(map(len, machine.supports)) < _SCREEN_LEAST_CELLS:
        return None
    # A pair's weight lies half in each class, and an exponent's error grows with its terms.
    weight = 2 * max(float(np.abs(each).sum(axis=0).max()) for each in machine.weights)
    doubt = _SCREEN_ERROR_PER_WEIGHT * weight * (1 + kernel.largest_exponent)
    return doubt if doubt <= _SCREEN_MOST_DOUBT else None


def _rough_kernel_pays(kernel: Kernel, labels: Ints, test_rows: int, cost: float) -> bool:
    """Whether single precision is accurate enough, and its close votes few enough to redo."""
    if kernel.name != "rbf" or len(labels) < _ROUGH_LEAST_ROWS:
        return False
    sizes = np.unique_counts(labels).counts
    return (
        len(sizes) in _ROUGH_CLASSES
        and not goes_by_pairs(sizes)
        and test_rows <= _ROUGH_TEST_ROWS_PER_PAIR * math.comb(len(sizes), 2)
        and cost * max(kernel.largest_exponent, 1) <= _ROUGH_MOST_MAGNIFICATION
    )


def _winners_refitting_close_pairs(
    machine: Machine, rough: Kernel, labels: Ints, test: Floats, cost: float, memory: KernelMemory
) -> Ints:
    """libsvm solves each pair of classes on its own, so one pair can be redone exactly."""
    classes = len(machine.classes)
    margins = np.hstack(list(voting.margin_blocks(machine, rough, test)))
    deciding = voting.deciding_votes(margins, classes, _ROUGH_DOUBT)
    pairs = machine.classes[np.column_stack(voting.class_pairs(classes))]
    for pair in np.flatnonzero(deciding.any(axis=1)):
        rows = np.isin(labels, pairs[pair])
        (exact,) = fit_and_predict(
            rough.points[rows],
            labels[rows],
            test[deciding[pair]],
            kernel_name=rough.name,
            gamma=rough.gamma,
            costs=[cost],
            memory=memory,
        )
        margins[pair, deciding[pair]] = np.where(exact.predictions == pairs[pair, 0], 1, -1)
    return voting.winners(margins, classes)
