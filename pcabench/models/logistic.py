"""Logistic regression by Newton's method. In a sweep, each fit starts where the last k's ended."""

from collections.abc import Callable, Sequence

import numpy as np

from pcabench.arrays import Cells, Floats, Ints, State
from pcabench.models.base import Fit, Grid, LinearRule, Params, Resources, Trial, responded
from pcabench.pca.decomposition import singular_axes
from pcabench.steps.base import SklearnSpec

_MOST_STEPS, _WIDEST_BLOCK = 200, 128
# The last step is a thousandth of the weights at most, and leaves a small part of that as error.
_TOLERANCE = 1e-6
# A step that takes more products with the Hessian than this has outgrown its preconditioner.
_STALE = 15

_Operator = Callable[[Cells], Cells]


class Logistic(LinearRule):
    """Logistic regression with a ridge penalty, run to convergence."""

    name = "logistic"
    words = "logistic regression"
    task = "classify"
    options = ("C", "class_weight")
    is_slow = True
    shares_ks = True
    shares_costs = False

    def sklearn_spec(self, params: Params) -> SklearnSpec:
        arguments = {**params, "tol": 1e-8, "max_iter": 10_000}
        return SklearnSpec("sklearn.linear_model.LogisticRegression", arguments)

    def predict_path(
        self, trial: Trial, ks: Sequence[int], grid: Grid, resources: Resources
    ) -> list[list[Fit]]:
        classes, codes = np.unique(trial.targets, return_inverse=True)
        # The intercept goes first, so that any k is a slice.
        weights = np.zeros((len(grid), len(classes), 1 + trial.train.shape[1]))
        path: list[list[Fit]] = []
        for k in ks:
            path.append([])
            # The new columns move the weights of one C much as they moved those of the last.
            train, change = trial.train[:, :k], np.zeros(1)
            for params, last in zip(grid, weights[:, :, : 1 + k], strict=True):
                found, converged = _solve(train, codes, params, last + change, resources)
                change, last[:] = found - last, found
                odds = trial.test[:, :k] @ found[:, 1:].T + found[:, 0]
                path[-1].append(Fit(responded(odds, classes, resources.response), converged))
        return path

    def fit(self, points: Floats, targets: Cells, params: Params, resources: Resources) -> State:
        classes, codes = np.unique(targets, return_inverse=True)
        centre = points.mean(axis=0)
        # The weights lie in the span of the rows, which may be far fewer than the columns.
        values, axes = singular_axes(points - centre)
        axes = axes[values > 1e-12 * values[0]]
        start = np.zeros((len(classes), 1 + len(axes)))
        found, converged = _solve((points - centre) @ axes.T, codes, params, start, resources)
        return {
            "classes": classes,
            "centre": centre,
            "weights": (found[:, 1:] @ axes).T,
            "intercepts": found[:, 0],
            "converged": np.array(converged),
        }


def _solve(
    points: Floats, codes: Ints, params: Params, weights: Floats, resources: Resources
) -> tuple[Floats, bool]:
    """The minimum of scikit-learn's objective, from `weights`, and whether it was reached."""
    cost, counts = params["C"], np.ones(len(points))
    if "class_weight" in params:
        counts = len(points) / (len(weights) * np.bincount(codes))[codes]
    design = np.ones((1 + points.shape[1], len(points)))
    design[1:] = points.T
    # Two classes have one weight vector, which is the difference of the two fitted here.
    penalties = np.append(0, np.full(points.shape[1], (2 if len(weights) == 2 else 1) / cost))
    lengths = np.sqrt(np.vecdot(design, design) + penalties)
    design /= lengths[:, None]
    weights, penalties = weights * lengths, penalties / lengths**2
    class_sums = np.dot(codes == np.arange(len(weights))[:, None], (counted := design * counts).T)
    # Only a step's direction is found in single precision, and only if that resolves the penalty.
    rough = (design * np.sqrt(counts)).astype(np.float32 if (penalties[1:] > 1e-8).all() else float)
    rough_penalties, rounding = penalties.astype(rough.dtype), 1e-13 * len(points)

    def objective(weights: Floats) -> tuple[float, Floats]:
        odds = np.dot(weights, design)
        odds -= (highest := odds.max(axis=0))
        totals = np.exp(odds, out=odds).sum(axis=0)
        odds *= 1 / totals
        loss = (counts * (highest + np.log(totals))).sum() - np.vdot(weights, class_sums)
        return loss + np.vdot(weights, penalties * weights) / 2, odds

    loss, chances = objective(weights)
    # Start afresh if that is better, or if the minimum is so flat that the start would show.
    if loss > len(points) * np.log(len(weights)) or (penalties[1:] < 1e-11).any():
        loss, chances = objective(weights := np.zeros_like(weights))
    precondition, products = None, 0
    for _ in range(_MOST_STEPS):
        resources.check_stop()
        # For so small a result, @ would keep the GIL.
        downhill = class_sums - np.dot(chances, counted.T) - penalties * weights
        # Subnormal numbers are slow.
        chances = np.maximum(chances, 1e-20).astype(rough.dtype)
        if precondition is None or products > _STALE:
            precondition = _preconditioner(rough, chances, rough_penalties)
        step, products = _newton_step(rough, chances, rough_penalties, downhill, precondition)
        decrement = abs(np.vdot(downhill, step))
        if decrement <= _TOLERANCE * np.vdot(weights, penalties * weights) + rounding:
            return (weights + step) / lengths, True
        while (tried := objective(weights + step))[0] > loss + 100 * rounding:
            step /= 2
        weights, (loss, chances) = weights + step, tried
    return weights / lengths, False


def _preconditioner(design: Cells, chances: Cells, penalties: Cells) -> _Operator:
    """Inverts each class's own block of the Hessian, and past the first columns, its diagonal."""
    curvatures, leading = chances * (1 - chances), design[:_WIDEST_BLOCK].T.copy()
    diagonals = np.dot(curvatures, np.square(design).T)
    ridges = penalties + 100 * np.finfo(design.dtype).eps * diagonals + 1e-16
    blocks = []
    for curvature, ridge in zip(curvatures, ridges, strict=True):
        doubtful = np.flatnonzero(curvature > 0.1 * curvature.mean())
        rows = leading.take(doubtful, axis=0) * np.sqrt(curvature[doubtful])[:, None]
        blocks.append(np.dot(rows.T, rows) + np.diag(ridge[:_WIDEST_BLOCK]))
    inverses = np.linalg.inv(np.array(blocks, float)).astype(design.dtype)
    diagonals += ridges

    def precondition(residual: Cells) -> Cells:
        solved: Cells = residual / diagonals
        solved[:, :_WIDEST_BLOCK] = (inverses @ residual[:, :_WIDEST_BLOCK, None])[..., 0]
        # What all classes share changes no chance, so the optimum has none of it.
        solved -= solved.sum(axis=0) / len(solved)
        return solved

    return precondition


def _newton_step(
    design: Cells, chances: Cells, penalties: Cells, downhill: Floats, precondition: _Operator
) -> tuple[Floats, int]:
    """By conjugate gradients, roughly. Also returns how many products with the Hessian it took."""
    residual = (downhill - downhill.mean(axis=0)).astype(design.dtype)
    step, direction = np.zeros_like(downhill), precondition(residual)
    size = first_size = np.vdot(residual, direction)
    products = 0
    while size > 0.01 * first_size and products < _MOST_STEPS:
        shifts = np.dot(direction, design)
        shifts -= np.einsum("cr,cr->r", shifts, chances)
        shifts *= chances
        bent = np.dot(shifts, design.T) + penalties * direction
        length = size / np.vdot(direction, bent)
        step += length * direction
        residual -= length * bent
        solved = precondition(residual)
        last_size, size = size, np.vdot(residual, solved)
        direction, products = solved + size / last_size * direction, products + 1
    return step, products
