"""The choice, refitted on the training rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pcabench.arrays import Bools, Cells, Floats, State, row_blocks, rows_of
from pcabench.models import base
from pcabench.models.base import Model, Params, Predictor, Resources, Response
from pcabench.models.svm.solvers import resolve_solver
from pcabench.pca.basis import Basis
from pcabench.schema.dataset import Dataset, Schema
from pcabench.search.metrics import Metric
from pcabench.search.resampling import sample_rows
from pcabench.search.selection import Selection
from pcabench.settings.experiment import Experiment

_ROWS_PER_PREDICTION = 2**14


@dataclass(frozen=True)
class FittedEstimator:
    """What predicts from the coordinates."""

    model: Model
    params: Params
    whiten: bool
    state: State
    metric: Metric

    @cached_property
    def predict(self) -> Predictor:
        return self.model.predictor(self.state, self.params, Resources("auto", 0))

    def __getstate__(self) -> dict[str, Any]:
        # A predictor is a closure, which cannot be pickled.
        return {name: value for name, value in vars(self).items() if name != "predict"}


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

    def predicted(self, coordinates: Floats, response: Response = "labels") -> Cells:
        """The model's response to each row of coordinates."""
        own = self.estimator
        assert own is not None
        asked = own.state, own.params, Resources("auto", 0, response=response)
        ask = own.predict if response == "labels" else own.model.predictor(*asked)
        spreads = np.sqrt(self.basis.pca.eigenvalues) if own.whiten else 1.0
        parts = [ask(block) for _, block in row_blocks(coordinates / spreads, _ROWS_PER_PREDICTION)]
        return np.concatenate(parts or [np.empty(0, np.int64)])


def refit(
    dataset: Dataset, basis: Basis, model: Model, selection: Selection, settings: Experiment
) -> FittedEstimator:
    """The chosen model, fitted on the coordinates of the training rows."""
    assert dataset.targets is not None
    chosen, rows = selection.chosen, np.arange(dataset.train_rows)
    if model.is_slow:
        rows = sample_rows(rows, dataset.labels, settings.max_train_rows, settings.seed)
    points = basis.project(rows_of(dataset.features, rows), k := chosen.k or 0)
    points /= np.sqrt(basis.pca.eigenvalues[:k]) if chosen.whiten else 1.0
    resources = Resources(resolve_solver(settings.solver), settings.kernel_memory << 20)
    with base.known_warnings_silenced():
        state = model.fit(points, dataset.targets[rows], chosen.params, resources)
    return FittedEstimator(model, chosen.params, chosen.whiten, state, selection.metric)
