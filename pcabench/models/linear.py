"""The linear models: least squares, ridge, discriminant analysis and logistic regression."""

from collections.abc import Sequence

import numpy as np

from pcabench.arrays import Cells, Floats, State
from pcabench.models.base import Fit, Grid, LinearRule, Params, Resources, Trial
from pcabench.pca.decomposition import singular_axes
from pcabench.steps.base import ESTIMATORS, SklearnSpec

# scikit-learn's cut-offs for a direction in which the rows, or the classes, hardly spread.
_TOLERANCE, _LDA_TOLERANCE = 1e-6, 1e-4
_MOST_ITERATIONS = 10_000


def least_squares(points: Floats, wanted: Floats) -> State:
    """`wanted` is one target, or has a column for each."""
    centre, average = points.mean(axis=0), wanted.mean(axis=0)
    centred = points - centre
    values, axes = singular_axes(centred)
    kept = values > _TOLERANCE * values[0]
    slopes = (wanted - average).T @ (centred @ axes[kept].T) / values[kept] ** 2
    return {"centre": centre, "weights": (slopes @ axes[kept]).T, "intercepts": average}


class Linear(LinearRule):
    """Least squares. On components, this is principal component regression."""

    name = "linear"
    words = "linear regression"
    task = "regress"
    minds_whitening = False
    shares_ks = True
    sees_only_the_span = True

    def sklearn_spec(self, params: Params) -> SklearnSpec:
        return SklearnSpec("sklearn.linear_model.LinearRegression")

    def predict_path(
        self, trial: Trial, ks: Sequence[int], grid: Grid, resources: Resources
    ) -> list[list[Fit]]:
        """The training coordinates are centred and uncorrelated, so each k adds one term."""
        train, targets, test = trial
        columns = np.ascontiguousarray(train.T)
        squares = np.vecdot(columns, columns)
        slopes = np.vecdot(columns, targets - targets.mean()) / squares
        slopes[squares < _TOLERANCE**2 * squares[0]] = 0
        running = targets.mean() + np.cumsum(test * slopes, axis=1)
        return [[Fit(running[:, k - 1].copy())] for k in ks]

    def fit(self, points: Floats, targets: Cells, params: Params, resources: Resources) -> State:
        return least_squares(points, targets)


class Ridge(LinearRule):
    """Ridge regression, whose penalty is chosen by leave-one-out on the training rows."""

    name = "ridge"
    words = "ridge regression"
    task = "regress"

    def sklearn_spec(self, params: Params) -> SklearnSpec:
        return SklearnSpec(f"{ESTIMATORS}.RelativeRidge")

    def fit(self, points: Floats, targets: Cells, params: Params, resources: Resources) -> State:
        centre, wanted = points.mean(axis=0), targets - targets.mean()
        centred = points - centre
        values, axes = singular_axes(centred)
        kept = values > 1e-10 * values[0]
        axes, squares = axes[kept], values[kept] ** 2
        coordinates = centred @ axes.T
        # Directions x penalties.
        damping = 1 / (squares[:, None] + squares.sum() * np.logspace(-9, 1, 31))
        slopes = (wanted @ coordinates)[:, None] * damping
        leverages = 1 / len(points) + np.square(coordinates) @ damping
        left_out = (wanted[:, None] - coordinates @ slopes) / (1 - leverages)
        best = np.square(left_out).sum(axis=0).argmin()
        return {"centre": centre, "weights": slopes[:, best] @ axes, "intercepts": targets.mean()}


class Lda(LinearRule):
    """Linear discriminant analysis, in numpy alone because every second opinion uses it."""

    name = "lda"
    words = "LDA"
    kind = "a linear model"
    task = "classify"
    minds_whitening = False

    def sklearn_spec(self, params: Params) -> SklearnSpec:
        return SklearnSpec("sklearn.discriminant_analysis.LinearDiscriminantAnalysis")

    def fit(self, points: Floats, targets: Cells, params: Params, resources: Resources) -> State:
        classes, codes, sizes = np.unique(targets, return_inverse=True, return_counts=True)
        centre, shares = points.mean(axis=0), sizes / len(points)
        means = np.array([points[codes == code].mean(axis=0) for code in range(len(classes))])
        within = points - means[codes]
        lengths = np.linalg.norm(within, axis=0)
        # What is constant within every class keeps only its rounding error.
        lengths[lengths <= 1e-13 * np.abs(means).max(axis=0)] = np.sqrt(len(points))
        within /= lengths
        values, axes = singular_axes(within)
        kept = values > _LDA_TOLERANCE
        sphering = (axes[kept] / lengths).T / values[kept] * np.sqrt(len(points))

        positions = (means - centre) @ sphering
        if kept.any():
            values, axes = singular_axes(np.sqrt(shares)[:, None] * positions)
            axes = axes[values > _LDA_TOLERANCE * values[0]]
            positions = positions @ axes.T @ axes
        return {
            "classes": classes,
            "centre": centre,
            "weights": sphering @ positions.T,
            "intercepts": np.log(shares) - np.vecdot(positions, positions) / 2,
        }


class Logistic(LinearRule):
    """Logistic regression with a ridge penalty, run to convergence."""

    name = "logistic"
    words = "logistic regression"
    task = "classify"
    options = ("C",)
    regulariser = "C"
    is_slow = True

    def sklearn_spec(self, params: Params) -> SklearnSpec:
        arguments = {**params, "tol": 1e-8, "max_iter": _MOST_ITERATIONS}
        return SklearnSpec("sklearn.linear_model.LogisticRegression", arguments)

    def fit(self, points: Floats, targets: Cells, params: Params, resources: Resources) -> State:
        """scikit-learn's objective, on axes of like curvature, where it converges far sooner."""
        from scipy.optimize import minimize  # Slow to import, and only this model needs it.

        classes, codes = np.unique(targets, return_inverse=True)
        rows, centre = len(points), points.mean(axis=0)
        # Two classes have one weight vector, which is the difference of the two fitted here.
        penalty = (2 if len(classes) == 2 else 1) / (params["C"] * rows)
        values, axes = singular_axes(points - centre)
        axes = axes[values > 1e-12 * values[0]]
        stretch = 1 / np.sqrt(values[: len(axes)] ** 2 / rows + 50 * penalty)
        basis = axes.T * stretch
        design = np.vstack([((points - centre) @ basis).T, np.ones(rows)])
        penalties = penalty * np.append(stretch**2, 0)
        class_sums = np.array([design[:, codes == at].sum(axis=1) for at in range(len(classes))])

        def objective(flat: Floats) -> tuple[float, Floats]:
            resources.check_stop()
            weights = flat.reshape(len(classes), -1)
            odds = weights @ design
            odds -= (highest := odds.max(axis=0))
            totals = np.exp(odds, out=odds).sum(axis=0)
            odds *= 1 / totals
            loss = (highest + np.log(totals)).sum() - np.vdot(weights, class_sums)
            pull = penalties * weights
            value = loss / rows + np.vdot(pull, weights) / 2
            # For so small a result, @ would keep the GIL.
            return float(value), ((np.dot(odds, design.T) - class_sums) / rows + pull).ravel()

        found = minimize(
            objective,
            np.zeros(len(classes) * len(design)),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": _MOST_ITERATIONS, "maxcor": 30, "gtol": 1e-6, "ftol": 1e-13},
        )
        weights = found.x.reshape(len(classes), -1)
        return {
            "classes": classes,
            "centre": centre,
            "weights": basis @ weights[:, :-1].T,
            "intercepts": weights[:, -1],
            "converged": np.array(found.status != 1),
        }
