"""The random forest: grown by scikit-learn, and kept as plain arrays."""

import math
from typing import Any

import numpy as np

from pcabench.arrays import Cells, Floats, Ints, State, row_blocks
from pcabench.models.base import Fit, Grid, Model, Params, Predictor, Resources, Trial
from pcabench.steps.base import SklearnSpec

_ROWS_PER_BLOCK = 512
_LARGEST = float(np.finfo(np.float32).max)


class Forest(Model):
    """scikit-learn's random forest (Breiman 2001), with its defaults and the run's seed."""

    name = "forest"
    words = "forest"
    kind = "a random forest"
    complexity = 2
    wants_pca = False
    minds_whitening = False

    def __init__(self, task: str) -> None:
        self.task = task
        self.options = ("seed", "class_weight") if task == "classify" else ("seed",)

    def within(self, params: Params, shape: tuple[int, int], cells: float) -> Params:
        # A regression tree weighs every column at each split, where a classifier takes the root.
        rows, columns = shape
        most = max(math.isqrt(columns), int(min(cells / rows, columns)))
        is_cut = self.task == "regress" and most < columns
        return {**params, "max_features": most} if is_cut else params

    def sklearn_spec(self, params: Params) -> SklearnSpec:
        kind = "Classifier" if self.task == "classify" else "Regressor"
        arguments = {"random_state" if name == "seed" else name: x for name, x in params.items()}
        return SklearnSpec(f"sklearn.ensemble.RandomForest{kind}", arguments)

    def _grown(self, points: Floats, targets: Cells, params: Params, resources: Resources) -> Any:
        from sklearn import config_context  # Slow to import.

        resources.check_stop()
        # Checking each tree's parameters takes as long as growing a small one.
        with config_context(skip_parameter_validation=True):
            return self.estimator(params).fit(_single(points), targets)

    def predict_grid(self, trial: Trial, grid: Grid, resources: Resources) -> list[Fit]:
        forests = (self._grown(trial.train, trial.targets, params, resources) for params in grid)
        return [Fit(self.ask(each, _single(trial.test), resources.response)) for each in forests]

    def fit(self, points: Floats, targets: Cells, params: Params, resources: Resources) -> State:
        """The splits of all trees, end to end. A child or a root of -1 - n is leaf n."""
        forest, splits, leaves = self._grown(points, targets, params, resources), 0, 0
        parts: list[tuple[Cells, ...]] = []
        for tree in (each.tree_ for each in forest.estimators_):
            inner = tree.children_left >= 0
            places = np.where(inner, splits + inner.cumsum() - 1, -leaves - (~inner).cumsum())
            children = places[np.c_[tree.children_left, tree.children_right][inner]]
            columns = tree.feature[inner].astype(np.int32)
            own = children.astype(np.int32), columns, tree.threshold[inner], tree.value[~inner, 0]
            parts.append((places[:1], *own))
            splits, leaves = splits + inner.sum(), leaves + (~inner).sum()
        names = "roots", "children", "columns", "thresholds", "leaves"
        state = dict(zip(names, map(np.concatenate, zip(*parts, strict=True)), strict=True))
        return state | ({"classes": forest.classes_} if self.task == "classify" else {})

    def predictor(self, state: State, params: Params, resources: Resources) -> Predictor:
        _check_trees(state)
        last_column = state["columns"].max(initial=0)

        def predict(points: Floats) -> Cells:
            if last_column >= points.shape[1]:
                raise ValueError("a tree of the forest asks for a column that is not there")
            means = np.empty((len(points), state["leaves"].shape[1]))
            for rows, block in row_blocks(points, _ROWS_PER_BLOCK):
                means[rows] = state["leaves"][_leaves(state, _single(block))].mean(axis=0)
            if self.task == "regress":
                return means[:, 0]
            if resources.response == "labels":
                return np.asarray(state["classes"][means.argmax(axis=1)])
            return means[:, 1] - 0.5 if resources.response == "margins" else means

        return predict


def _check_trees(state: State) -> None:
    """A damaged file must not lead a row in a circle, or off the arrays."""
    children, splits, leaves = state["children"], len(state["children"]), len(state["leaves"])
    if ((children >= 0) & (children <= np.arange(splits)[:, None])).any():
        raise ValueError("a tree of the forest leads back to itself")
    places = np.append(state["roots"], children)
    is_whole = state["columns"].shape == state["thresholds"].shape == (splits,)
    is_inside = -leaves <= places.min() <= places.max() < splits and (state["columns"] >= 0).all()
    if not (is_whole and is_inside):
        raise ValueError("a tree of the forest leads nowhere")


def _single(points: Floats) -> Cells:
    """The points in single precision, in which the trees compare them."""
    return np.ascontiguousarray(points.clip(-_LARGEST, _LARGEST), np.float32)


def _leaves(state: State, points: Cells) -> Ints:
    """Trees x rows: the leaf at which each row ends."""
    (rows, width), roots, children = points.shape, state["roots"], state["children"].ravel()
    ends, cells = roots.repeat(rows), points.ravel()
    moving = np.flatnonzero(ends >= 0)
    at, starts = ends[moving], moving % rows * width
    while len(moving):
        goes_right = cells.take(starts + state["columns"].take(at)) > state["thresholds"].take(at)
        ends[moving] = at = children.take(2 * at + goes_right)
        if len(going_on := np.flatnonzero(at >= 0)) < len(at):
            moving, at, starts = moving.take(going_on), at.take(going_on), starts.take(going_on)
    return np.asarray(~ends.reshape(len(roots), rows))
