"""Nearest neighbours. One search serves every number of them."""

from abc import abstractmethod

import numpy as np

from pcabench.arrays import Cells, Floats, Ints, State, row_blocks
from pcabench.models.base import Fit, Grid, Model, Params, Predictor, Resources, Trial
from pcabench.steps.base import SklearnSpec

# A block of distances stays in the processor's cache.
_CELLS_PER_BLOCK = 100_000


def _nearest(train: Floats, test: Floats, count: int, resources: Resources) -> Ints:
    """Each test row's nearest training rows, in order. A tie goes to the earlier row."""
    centre = train.mean(axis=0)
    train = train - centre
    # |b|^2 - 2ab ranks as the distance does, and is one matrix product.
    right = np.vstack([-2 * train.T, np.vecdot(train, train)])
    left = np.column_stack([test - centre, np.ones(len(test))])
    found = np.empty((len(test), count), np.int64)
    for rows, block in row_blocks(left, max(32, _CELLS_PER_BLOCK // len(train))):
        resources.check_stop()
        ranks = block @ right
        for place in range(count):
            nearest = found[rows, place] = ranks.argmin(axis=1)
            ranks[np.arange(len(ranks)), nearest] = np.inf
    return found


class _Knn(Model):
    """What the classifier and the regressor share: the search."""

    name = "knn"
    words = "kNN"
    options = ("neighbors",)

    @abstractmethod
    def combine(self, neighbours: Cells) -> Cells:
        """From rows x the neighbours' targets, to a prediction for each row."""

    def sklearn_spec(self, params: Params) -> SklearnSpec:
        kind = "Classifier" if self.task == "classify" else "Regressor"
        arguments = {"n_neighbors": params["neighbors"]}
        return SklearnSpec(f"sklearn.neighbors.KNeighbors{kind}", arguments)

    def least_rows(self, params: Params) -> int:
        return int(params["neighbors"])

    def predict_grid(self, trial: Trial, grid: Grid, resources: Resources) -> list[Fit]:
        counts = [params["neighbors"] for params in grid]
        neighbours = trial.targets[_nearest(trial.train, trial.test, max(counts), resources)]
        return [Fit(self.combine(neighbours[:, :count])) for count in counts]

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
