"""Nearest neighbours. One search serves every number of them, and every k."""

from collections.abc import Sequence

import numpy as np

from pcabench.arrays import Cells, Floats, State
from pcabench.models.base import Fit, Grid, Model, Params, Predictor, Resources, Response, Trial
from pcabench.pca.neighbours import nearest_rows
from pcabench.steps.base import SklearnSpec


class Knn(Model):
    """Nearest neighbours, which vote for a class or average their numbers."""

    name = "knn"
    words = "kNN"
    options = ("neighbors",)
    shares_ks = True

    def __init__(self, task: str) -> None:
        self.task = task

    def sklearn_spec(self, params: Params) -> SklearnSpec:
        kind = "Classifier" if self.task == "classify" else "Regressor"
        arguments = {"n_neighbors": params["neighbors"]}
        return SklearnSpec(f"sklearn.neighbors.KNeighbors{kind}", arguments)

    def least_rows(self, params: Params) -> int:
        return int(params["neighbors"])

    def predict_path(
        self, trial: Trial, ks: Sequence[int], grid: Grid, resources: Resources
    ) -> list[list[Fit]]:
        counts = [params["neighbors"] for params in grid]
        parts: list[list[list[Cells]]] = [[[] for _ in grid] for _ in ks]
        for _, found in nearest_rows(trial.train, trial.test, ks, max(counts)):
            resources.check_stop()
            for at_k, neighbours in zip(parts, trial.targets[found], strict=True):
                for part, count in zip(at_k, counts, strict=True):
                    part.append(self._combined(neighbours[:, :count], trial, resources.response))
        return [[Fit(np.concatenate(each)) for each in at_k] for at_k in parts]

    def predict_grid(self, trial: Trial, grid: Grid, resources: Resources) -> list[Fit]:
        return self.predict_path(trial, [trial.train.shape[1]], grid, resources)[0]

    def predictor(self, state: State, params: Params, resources: Resources) -> Predictor:
        def predict(points: Floats) -> Cells:
            trial = Trial(state["points"], state["targets"], points)
            return self.predict_grid(trial, [params], resources)[0].predictions

        return predict

    def _combined(self, neighbours: Cells, trial: Trial, response: Response) -> Cells:
        """From rows x the neighbours' targets, to a prediction for each row."""
        if self.task == "regress":
            return np.asarray(neighbours.mean(axis=1))
        rows, classes = len(neighbours), int(trial.targets.max()) + 1
        cells = neighbours + classes * np.arange(rows)[:, None]
        votes = np.bincount(cells.ravel(), minlength=rows * classes).reshape(rows, classes)
        if response == "labels":
            return np.asarray(votes.argmax(axis=1))
        shares: Floats = votes[:, np.bincount(trial.targets) > 0] / neighbours.shape[1]
        return shares[:, 1] - 0.5 if response == "margins" else shares
