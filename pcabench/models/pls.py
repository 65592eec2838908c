"""Partial least squares (Wold et al. 2001), and PLS-DA: components that follow the target."""

from collections.abc import Sequence

import numpy as np

from pcabench.arrays import Cells, Floats, State, varies
from pcabench.models.base import Fit, Grid, LinearRule, Params, Resources, Trial, responded
from pcabench.models.linear import least_squares
from pcabench.pca.decomposition import Decomposition, decompose
from pcabench.steps.base import ESTIMATORS, SklearnSpec


class Pls(LinearRule):
    """Partial least squares regression."""

    name = "pls"
    words = "PLS"
    kind = "partial least squares"
    task = "regress"
    minds_whitening = False
    shares_ks = True
    finds_components = True

    def sklearn_spec(self, params: Params) -> SklearnSpec:
        return SklearnSpec("sklearn.cross_decomposition.PLSRegression", {**params, "scale": False})

    def wanted(self, targets: Cells) -> Floats:
        """What it regresses on, in columns."""
        return targets[:, None]

    def decomposition(self, scaled: Floats, targets: Cells, k: int) -> Decomposition:
        return pls_decomposition(scaled, self.wanted(targets), k)

    def fit(self, points: Floats, targets: Cells, params: Params, resources: Resources) -> State:
        return least_squares(points, targets)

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
    task = "classify"

    def sklearn_spec(self, params: Params) -> SklearnSpec:
        return SklearnSpec(f"{ESTIMATORS}.PlsClassifier", params)

    def wanted(self, targets: Cells) -> Floats:
        return np.asarray(targets[:, None] == np.unique(targets), np.float64)

    def fit(self, points: Floats, targets: Cells, params: Params, resources: Resources) -> State:
        return least_squares(points, self.wanted(targets)) | {"classes": np.unique(targets)}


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


def pls_decomposition(scaled: Floats, wanted: Floats, k: int) -> Decomposition:
    """PLS's first k components. The eigenvalues are the variances of their scores."""
    mean = scaled.mean(axis=0)
    centred = scaled - mean
    directions, loadings = pls_vectors(centred, wanted, k)
    if lacking := k - len(directions):
        # With nothing left to predict, the components go on as PCA's of the rest.
        rest = decompose(centred - centred @ directions.T @ loadings, np.abs(scaled).max(axis=0))
        more = rest.components[:lacking]
        directions = np.vstack([directions, more - more @ loadings.T @ directions])
        loadings = np.vstack([loadings, more])
    variances = (centred @ directions.T).var(axis=0, ddof=1)
    return Decomposition(len(scaled), mean, varies(scaled), variances, directions, loadings)
