"""Nearest neighbours. One search serves every number of them, and every k."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from pcabench.arrays import Cells, Floats, State
from pcabench.models.base import Fit, Grid, Model, Params, Predictor, Resources, Trial
from pcabench.pca.neighbours import nearest_rows
from pcabench.steps.base import SklearnSpec


class _Knn(Model):
    """What the classifier and the regressor share: the search."""

    name = "knn"
    words = "kNN"
    options = ("neighbors",)
    shares_ks = True
    takes_correlated = True

    @abstractmethod
    def combine(self, neighbours: Cells) -> Cells:
        """From rows x the neighbours' targets, to a prediction for each row."""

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
        predictions = np.empty((len(ks), len(grid), len(trial.test)), trial.targets.dtype)
        for rows, found in nearest_rows(trial.train, trial.test, ks, max(counts)):
            resources.check_stop()
            for at_k, neighbours in zip(predictions, trial.targets[found], strict=True):
                at_k[:, rows] = [self.combine(neighbours[:, :count]) for count in counts]
        return [[Fit(each) for each in at_k] for at_k in predictions]

    def predict_grid(self, trial: Trial, grid: Grid, resources: Resources) -> list[Fit]:
        return self.predict_path(trial, [trial.train.shape[1]], grid, resources)[0]

    def predictor(self, state: State, params: Params, resources: Resources) -> Predictor:
        def predict(points: Floats) -> Cells:
            trial = Trial(state["points"], state["targets"], points)
            return self.predict_grid(trial, [params], resources)[0].predictions

        return predict


class KnnClassifier(_Knn):
    """The neighbours vote."""

    task = "classify"

    def combine(self, neighbours: Cells) -> Cells:
        rows, classes = len(neighbours), int(neighbours.max(initial=0)) + 1
        cells = neighbours + classes * np.arange(rows)[:, None]
        votes = np.bincount(cells.ravel(), minlength=rows * classes).reshape(rows, classes)
        return np.asarray(votes.argmax(axis=1))


class KnnRegressor(_Knn):
    """The neighbours' targets are averaged."""

    task = "regress"

    def combine(self, neighbours: Cells) -> Cells:
        return np.asarray(neighbours.mean(axis=1))
