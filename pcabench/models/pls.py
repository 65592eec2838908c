"""PLS for numbers, and PLS-DA for classes. On its own components, each is least squares."""

from collections.abc import Sequence

import numpy as np

from pcabench.arrays import Cells, Floats, State
from pcabench.models.base import Fit, Grid, LinearRule, Params, Resources, Trial, responded
from pcabench.models.linear import least_squares
from pcabench.pca.decomposition import Decomposition
from pcabench.pca.pls import pls_decomposition, pls_vectors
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
        """The scores are uncorrelated, so each k adds one term."""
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
