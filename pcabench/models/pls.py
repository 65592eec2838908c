"""Partial least squares for one target (Wold et al. 2001), which gives every count in one pass."""

from collections.abc import Sequence

import numpy as np

from pcabench.models.base import Fit, Grid, Model, Params, Resources, Trial
from pcabench.steps.base import SklearnSpec


class Pls(Model):
    """Partial least squares regression."""

    name = "pls"
    words = "PLS"
    task = "regress"
    is_slow = False
    elsewhere = "PLSRegression({k}, scale=False)"
    shares_ks = True
    finds_components = True

    def sklearn_spec(self, params: Params) -> SklearnSpec:
        return SklearnSpec("sklearn.cross_decomposition.PLSRegression", {**params, "scale": False})

    def predict_path(
        self, trial: Trial, ks: Sequence[int], grid: Grid, resources: Resources
    ) -> list[list[Fit]]:
        train, targets, test = trial
        centre = train.mean(axis=0)
        train, test, left = train - centre, test - centre, targets - targets.mean()
        # Each direction gives its component straight from the rows, so they need no deflating.
        directions, loadings = np.zeros((2, max(ks), train.shape[1]))
        running, first_pull = [np.full(len(test), targets.mean())], np.abs(left @ train).max()
        for done in range(max(ks)):
            weights = left @ train
            if (pull := np.abs(weights).max()) <= 1e-13 * first_pull:
                break
            weights /= pull
            directions[done] = weights - (loadings[:done] @ weights) @ directions[:done]
            latent = train @ directions[done]
            squares = latent @ latent
            loadings[done], slope = latent @ train / squares, latent @ left / squares
            left = left - slope * latent
            running.append(running[-1] + slope * (test @ directions[done]))
        return [[Fit(running[min(k, len(running) - 1)])] for k in ks]
