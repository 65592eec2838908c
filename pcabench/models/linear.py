"""The linear models: least squares, ridge, discriminant analysis and partial least squares."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from pcabench.arrays import Cells, Floats, State, varies
from pcabench.models.base import Fit, Grid, LinearRule, Model, Params, Resources, Trial, responded
from pcabench.pca.decomposition import Decomposition, decompose, singular_axes
from pcabench.steps.base import ESTIMATORS, SklearnSpec

# scikit-learn's cut-offs for a direction in which the rows, or the classes, hardly spread.
_TOLERANCE, _LDA_TOLERANCE = 1e-6, 1e-4


class Linear(LinearRule):
    """Least squares. On components, this is principal component regression."""

    name = "linear"
    words = "linear regression"
    task = "regress"
    minds_whitening = False
    shares_ks = True
    is_least_squares = True

    def sklearn_spec(self, params: Params) -> SklearnSpec:
        return SklearnSpec("sklearn.linear_model.LinearRegression")

    def predict_path(
        self, trial: Trial, ks: Sequence[int], grid: Grid, resources: Resources
    ) -> list[list[Fit]]:
        # The training coordinates are centred and uncorrelated, so each k adds one term.
        train, targets, test = trial
        columns = np.ascontiguousarray(train.T)
        squares = np.vecdot(columns, columns)
        slopes = np.vecdot(columns, targets - targets.mean()) / squares
        slopes[squares < _TOLERANCE**2 * squares[0]] = 0
        running = targets.mean() + np.cumsum(test * slopes, axis=1)
        return [[Fit(running[:, k - 1].copy())] for k in ks]

    def fit(self, points: Floats, targets: Cells, params: Params, resources: Resources) -> State:
        """For one target, or a column for each of several."""
        centre, average = points.mean(axis=0), targets.mean(axis=0)
        centred = points - centre
        values, axes = singular_axes(centred)
        kept = values > _TOLERANCE * values[0]
        slopes = (targets - average).T @ (centred @ axes[kept].T) / values[kept] ** 2
        return {"centre": centre, "weights": (slopes @ axes[kept]).T, "intercepts": average}


class Ridge(LinearRule):
    """Ridge regression, whose penalty is chosen by leave-one-out on the training rows."""

    name = "ridge"
    words = "ridge regression"
    task = "regress"
    shares_ks = True
    is_least_squares = True

    def sklearn_spec(self, params: Params) -> SklearnSpec:
        return SklearnSpec(f"{ESTIMATORS}.RelativeRidge")

    def predict_path(
        self, trial: Trial, ks: Sequence[int], grid: Grid, resources: Resources
    ) -> list[list[Fit]]:
        train, targets, test = trial
        slopes = (self._slopes(train[:, :k], targets) for k in ks)
        return [[Fit(test[:, : len(each)] @ each + targets.mean())] for each in slopes]

    def fit(self, points: Floats, targets: Cells, params: Params, resources: Resources) -> State:
        centred = points - (centre := points.mean(axis=0))
        values, axes = singular_axes(centred)
        axes = axes[values > 1e-10 * values[0]]
        weights = self._slopes(centred @ axes.T, targets) @ axes
        return {"centre": centre, "weights": weights, "intercepts": targets.mean()}

    def _slopes(self, coordinates: Floats, targets: Floats) -> Floats:
        """Under the best penalty. The coordinates must be centred and uncorrelated."""
        wanted, squares = targets - targets.mean(), np.square(coordinates)
        # Directions x penalties.
        damping = 1 / (squares.sum(axis=0)[:, None] + squares.sum() * np.logspace(-9, 1, 31))
        slopes = (wanted @ coordinates)[:, None] * damping
        leverages = 1 / len(targets) + squares @ damping
        left_out = (wanted[:, None] - coordinates @ slopes) / (1 - leverages)
        return np.asarray(slopes[:, np.square(left_out).sum(axis=0).argmin()])


class SparseRidge(Model):
    """The usual linear model for sparse rows of unit length. Only the second opinion fits it."""

    name = words = "sparse ridge"
    options = ("class_weight",)
    is_slow = False

    def __init__(self, task: str) -> None:
        self.task = task

    def sklearn_spec(self, params: Params) -> SklearnSpec:
        kind = "RidgeClassifier" if self.task == "classify" else "Ridge"
        return SklearnSpec(f"sklearn.linear_model.{kind}", {**params, "solver": "sparse_cg"})

    def predict_grid(self, trial: Trial, grid: Grid, resources: Resources) -> list[Fit]:
        """Solves for all classes at once, where scikit-learn goes over the table for each."""
        from scipy.sparse.linalg import LinearOperator, cg  # Slow to import.

        (train, targets, test), counts = trial, np.ones(len(trial.targets))
        if "class_weight" in grid[0]:
            counts = len(targets) / (len(np.unique(targets)) * np.bincount(targets)[targets])
        classes = np.unique(targets)
        wanted = targets[:, None] == classes if self.task == "classify" else targets[:, None]
        shape, shares = (train.shape[1], wanted.shape[1]), counts / counts.sum()

        def pulls(values: Floats) -> Floats:
            return np.ravel(train.T @ (counts[:, None] * (values - shares @ values)))

        def normal(slopes: Floats) -> Floats:
            return slopes + pulls(train @ slopes.reshape(shape))

        system = LinearOperator((math.prod(shape),) * 2, normal, dtype=float)
        slopes = cg(system, pulls(wanted), rtol=1e-5)[0].reshape(shape)
        values = test @ slopes + shares @ wanted - shares @ train @ slopes
        if self.task == "regress":
            return [Fit(values[:, 0])]
        return [Fit(responded(values, classes, resources.response))]


class Lda(LinearRule):
    """Linear discriminant analysis, in numpy alone because every second opinion uses it."""

    name = "lda"
    words = "LDA"
    kind = "a linear model"
    task = "classify"
    options = ("class_weight",)
    minds_whitening = False
    shares_ks = True

    def sklearn_spec(self, params: Params) -> SklearnSpec:
        if "class_weight" in params:
            return SklearnSpec(f"{ESTIMATORS}.BalancedLda")
        return SklearnSpec("sklearn.discriminant_analysis.LinearDiscriminantAnalysis")

    def predict_path(
        self, trial: Trial, ks: Sequence[int], grid: Grid, resources: Resources
    ) -> list[list[Fit]]:
        """A triangular factor spheres the first k columns by its own first k, so k adds a term."""
        classes, shares, means, within, lengths = _classes(trial.train, trial.targets, grid[0])
        factor = np.asarray(np.linalg.qr(within, mode="r"))
        width = int(np.cumprod(np.abs(factor.diagonal()) > _LDA_TOLERANCE).sum())
        inverse, centre = np.linalg.inv(factor[:width, :width]), trial.train.mean(axis=0)
        # Beyond this k, some direction may spread so little that `fit` drops it.
        regular = np.sum(np.square(inverse).sum(axis=0).cumsum() < _LDA_TOLERANCE**-2)
        sphering = inverse / lengths[:width, None] * np.sqrt(len(within))
        positions, test = ((each - centre)[:, :width] @ sphering for each in (means, trial.test))
        path, evidence = [], np.log(shares)
        for start, k in pairwise([0, *(k for k in ks if k <= regular)]):
            own = positions[:, start:k]
            evidence = evidence + test[:, start:k] @ own.T - np.vecdot(own, own) / 2
            path.append([Fit(responded(evidence, classes, resources.response))])
        return path + super().predict_path(trial, ks[len(path) :], grid, resources)

    def fit(self, points: Floats, targets: Cells, params: Params, resources: Resources) -> State:
        classes, shares, means, within, lengths = _classes(points, targets, params)
        (values, axes), centre = singular_axes(within), points.mean(axis=0)
        kept = values > _LDA_TOLERANCE
        sphering = (axes[kept] / lengths).T / values[kept] * np.sqrt(len(points))
        positions = (means - centre) @ sphering
        weights = sphering @ positions.T
        intercepts = np.log(shares) - np.vecdot(positions, positions) / 2
        return {"classes": classes, "centre": centre, "weights": weights, "intercepts": intercepts}


def _classes(points: Floats, targets: Cells, params: Params) -> tuple[Cells, ...]:
    """The classes, their priors and means; the rows about those in unit columns, and the units."""
    classes, codes, sizes = np.unique(targets, return_inverse=True, return_counts=True)
    shares = np.full(len(sizes), 1 / len(sizes)) if "class_weight" in params else sizes / len(codes)
    means = np.array([points[codes == code].mean(axis=0) for code in range(len(classes))])
    within = means[codes]
    within -= points
    lengths = np.sqrt(np.einsum("ij,ij->j", within, within))
    # What is constant within every class keeps only its rounding error.
    lengths[lengths <= 1e-13 * np.abs(means).max(axis=0)] = np.sqrt(len(points))
    within /= lengths
    return classes, shares, means, within, lengths


class Pls(Linear):
    """Partial least squares regression (Wold et al. 2001), whose components follow the target."""

    name = "pls"
    words = "PLS"
    kind = "partial least squares"
    is_least_squares = False
    finds_components = True

    def sklearn_spec(self, params: Params) -> SklearnSpec:
        return SklearnSpec("sklearn.cross_decomposition.PLSRegression", {**params, "scale": False})

    def wanted(self, targets: Cells) -> Floats:
        """What it regresses on, in columns."""
        return targets[:, None]

    def decomposition(self, scaled: Floats, targets: Cells, k: int) -> Decomposition:
        """PLS's first k components. The eigenvalues are the variances of their scores."""
        mean = scaled.mean(axis=0)
        centred = scaled - mean
        directions, loadings = pls_vectors(centred, self.wanted(targets), k)
        if lacking := k - len(directions):
            # With nothing left to predict, the components go on as PCA's of the rest.
            rest = centred - centred @ directions.T @ loadings
            more = decompose(rest, np.abs(scaled).max(axis=0)).components[:lacking]
            directions = np.vstack([directions, more - more @ loadings.T @ directions])
            loadings = np.vstack([loadings, more])
        variances = (centred @ directions.T).var(axis=0, ddof=1)
        return Decomposition(len(scaled), mean, varies(scaled), variances, directions, loadings)

    def predict_path(
        self, trial: Trial, ks: Sequence[int], grid: Grid, resources: Resources
    ) -> list[list[Fit]]:
        # The scores are uncorrelated, so each k adds one term.
        centre, wanted = trial.train.mean(axis=0), self.wanted(trial.targets)
        centred, average = trial.train - centre, wanted.mean(axis=0)
        running = [np.tile(average, (len(trial.test), 1))]
        test, wanted = trial.test - centre, wanted - average
        # One by one, so that the rounding does not depend on the largest k.
        for direction in pls_vectors(centred, wanted, max(ks))[0]:
            latent = centred @ direction
            slopes = latent @ wanted / (latent @ latent)
            running.append(running[-1] + np.outer(test @ direction, slopes))
        values = [running[min(k, len(running) - 1)] for k in ks]
        if self.task == "regress":
            return [[Fit(each[:, 0].copy())] for each in values]
        classes = np.unique(trial.targets)
        return [[Fit(responded(each, classes, resources.response))] for each in values]


class PlsDa(Pls):
    """Regresses a column of 0 and 1 for each class, and predicts the class of the largest."""

    words = "PLS-DA"
    has_probabilities = False
    task = "classify"

    def sklearn_spec(self, params: Params) -> SklearnSpec:
        return SklearnSpec(f"{ESTIMATORS}.PlsClassifier", params)

    def wanted(self, targets: Cells) -> Floats:
        return np.asarray(targets[:, None] == np.unique(targets), np.float64)

    def fit(self, points: Floats, targets: Cells, params: Params, resources: Resources) -> State:
        state = super().fit(points, self.wanted(targets), params, resources)
        return state | {"classes": np.unique(targets)}


def pls_vectors(centred: Floats, wanted: Floats, k: int) -> tuple[Floats, Floats]:
    """The directions that give the scores, and the loadings that rebuild the rows from them.

    `wanted` has a column for each target. There are fewer than k once it is explained in full.
    """
    left = (wanted - wanted.mean(axis=0)).T
    # Each direction gives its component straight from the rows, so they need no deflating.
    directions, loadings = np.zeros((2, k, centred.shape[1]))
    first_pull = np.abs(left @ centred).max()
    for done in range(k):
        pulls = left @ centred
        if (pull := np.abs(pulls).max()) <= 1e-13 * first_pull:
            return directions[:done], loadings[:done]
        pulls /= pull
        weights = np.linalg.eigh(pulls @ pulls.T)[1][:, -1] @ pulls
        weights /= np.linalg.norm(weights) * np.sign(weights[np.abs(weights).argmax()])
        directions[done] = weights - (loadings[:done] @ weights) @ directions[:done]
        latent = centred @ directions[done]
        scaled = latent / (latent @ latent)
        loadings[done] = scaled @ centred
        left = left - np.outer(left @ scaled, latent)
    return directions, loadings
