"""The choice, fitted: from a table's features to coordinates and predictions."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from pcabench.arrays import Bools, Cells, Floats, Ints, Matrix, State, row_blocks
from pcabench.models.base import LinearTerms, Model, Params, Predictor, Resources, Response
from pcabench.pca.basis import Basis
from pcabench.schema.dataset import Schema
from pcabench.search.metrics import Metric
from pcabench.steps.recipe import FittedRecipe

_ROWS_PER_PREDICTION = 2**14


@dataclass(frozen=True)
class FittedEstimator:
    """What predicts from the coordinates, or without PCA from the scaled columns."""

    model: Model
    params: Params
    whiten: bool
    state: State
    metric: Metric
    uses_pca: bool = True
    temperature: float | None = None
    """Turns evidence into log odds. A model from before format 3 has none."""

    @cached_property
    def predict(self) -> Predictor:
        return self.model.predictor(self.state, self.params, Resources("auto", 0))

    @property
    def classes(self) -> Ints:
        """Those that it was trained on."""
        return np.unique(self.state["classes" if "classes" in self.state else "targets"])

    def respond(self, points: Floats, response: Response) -> Cells:
        if response == "probabilities" and self.temperature is not None:
            odds = self.respond(points, "evidence") / self.temperature
            return np.asarray(scipy.special.softmax(odds, axis=1))
        resources = Resources("auto", 0, response=response)
        is_usual = response == "labels"
        ask = self.predict if is_usual else self.model.predictor(self.state, self.params, resources)
        parts = [ask(block) for _, block in row_blocks(points, _ROWS_PER_PREDICTION)]
        return np.concatenate(parts or [np.empty(0, np.int64)])

    def on_columns(self, basis: Basis) -> LinearTerms | None:
        """A linear model's terms, on the scaled columns that its basis starts from."""
        terms, pca = self.model.linear_terms(self.state, self.params), basis.pca
        if terms is None or not self.uses_pca:
            return terms
        slopes = terms.weights.T / (np.sqrt(pca.eigenvalues) if self.whiten else 1) @ pca.components
        return LinearTerms(slopes.T, terms.intercepts - slopes @ pca.mean, terms.classes)

    def __getstate__(self) -> dict[str, Any]:
        # A predictor is a closure, which cannot be pickled.
        return {name: value for name, value in vars(self).items() if name != "predict"}


def model_inputs(
    basis: Basis | FittedRecipe, whiten: bool, features: Matrix, coordinates: Floats | None = None
) -> Floats:
    """What a model takes: a recipe's scaled columns, or a basis's coordinates, if not yet known."""
    if isinstance(basis, FittedRecipe):
        return np.asarray(basis.transform(features, checked=False))
    points = basis.project(features, basis.pca.rank) if coordinates is None else coordinates
    return points / np.sqrt(basis.pca.eigenvalues) if whiten else points


@dataclass(frozen=True)
class FittedPipeline:
    """From a table's columns to coordinates and predictions. model.npz stores it."""

    schema: Schema
    basis: Basis
    limits: tuple[float, float] | None
    """Of T2 and Q. A tiny table gives none."""
    estimator: FittedEstimator | None
    fingerprint: str
    score_matrix: Floats | None = None
    """Rotates the coordinates of `transform`. The estimator, T2 and Q take them unrotated."""

    def are_outliers(self, t2: Floats, q: Floats) -> Bools:
        t2_limit, q_limit = self.limits or (np.inf, np.inf)
        return (t2 > t2_limit) | (q > q_limit)

    def inputs(self, features: Matrix, coordinates: Floats) -> Floats:
        """The estimator's points, for rows whose coordinates are known."""
        assert self.estimator is not None
        basis = self.basis if self.estimator.uses_pca else self.basis.recipe
        return model_inputs(basis, self.estimator.whiten, features, coordinates)
