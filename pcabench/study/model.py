"""The choice, refitted on the training rows, and its score on a validation file."""

import hashlib
import json
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from pcabench.arrays import Bools, Cells, Floats, Matrix, State, is_sparse, row_blocks, rows_of
from pcabench.messages import InputError
from pcabench.models.base import (
    Model,
    Params,
    Predictor,
    Resources,
    Response,
    known_warnings_silenced,
)
from pcabench.models.svm.solvers import resolve_solver
from pcabench.pca.basis import Basis, refusals_explained
from pcabench.schema.dataset import Dataset, Schema
from pcabench.search.metrics import Metric
from pcabench.search.resampling import RUNS_PER_BLOCK, sample_rows
from pcabench.settings.study import DEFAULT_FOLDS
from pcabench.study.leaks import shared_across_splits
from pcabench.study.outliers import unlike_training
from pcabench.study.record import NOT_THE_METHOD, Record
from pcabench.study.run import Study
from pcabench.study.validation import validation_of

# A block stays in the processor's cache through every step.
_CELLS_PER_BLOCK, _LEAST_ROWS_PER_BLOCK = 2**17, 16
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

    def place(self, features: Matrix) -> tuple[Floats, Floats, Floats]:
        """Each row's coordinates, T2 and Q. They are not finite if a step cannot take the row."""
        count, basis = features.shape[0], self.basis
        coordinates, t2, q = np.empty((count, basis.pca.rank)), np.empty(count), np.empty(count)
        size = max(_LEAST_ROWS_PER_BLOCK, _CELLS_PER_BLOCK // basis.recipe.width)
        with np.errstate(all="ignore"):
            stays_sparse = is_sparse(basis.recipe.transform(features[:1], checked=False))
            for rows, block in row_blocks(features, _ROWS_PER_PREDICTION if stays_sparse else size):
                coordinates[rows], t2[rows], q[rows] = basis.place(block, checked=False)
        return coordinates, t2, q

    def are_outliers(self, t2: Floats, q: Floats) -> Bools:
        t2_limit, q_limit = self.limits or (np.inf, np.inf)
        return (t2 > t2_limit) | (q > q_limit)

    def predicted(self, coordinates: Floats, response: Response = "labels") -> Cells:
        own = self.estimator
        assert own is not None
        asked = own.state, own.params, Resources("auto", 0, response=response)
        ask = own.predict if response == "labels" else own.model.predictor(*asked)
        spreads = np.sqrt(self.basis.pca.eigenvalues) if own.whiten else 1.0
        parts = [ask(block) for _, block in row_blocks(coordinates / spreads, _ROWS_PER_PREDICTION)]
        return np.concatenate(parts or [np.empty(0, np.int64)])


def refit(study: Study) -> FittedPipeline:
    record, dataset, settings, estimator = study.record, study.dataset, study.space.settings, None
    if (selection := record.selection) and dataset.targets is not None:
        chosen, rows, k = selection.chosen, np.arange(dataset.train_rows), record.choice.k
        if trains_on_sample(record, model := study.space.models[chosen.model]):
            rows = sample_rows(rows, dataset.labels, settings.max_train_rows, settings.seed)
        points = study.basis.project(rows_of(dataset.features, rows), k)
        points /= np.sqrt(study.basis.pca.eigenvalues[:k]) if chosen.whiten else 1.0
        resources = Resources(resolve_solver(settings.solver), settings.kernel_memory << 20)
        with known_warnings_silenced():
            state = model.fit(points, dataset.targets[rows], chosen.params, resources)
        estimator = FittedEstimator(model, chosen.params, chosen.whiten, state, selection.metric)
    basis, outliers = study.basis.first(record.choice.k), record.outliers
    limits = (outliers.t2_limit, outliers.q_limit) if outliers else None
    scoring = record.loadings.score_matrix if record.loadings else None
    return FittedPipeline(dataset.schema, basis, limits, estimator, fingerprint(record), scoring)


def validated(study: Study, whole: Dataset) -> Study:
    """With the refitted choice's score on the rows of `whole` that the study never saw."""
    record, cut, fitted = study.record, whole.train_rows, refit(study)
    if fitted.estimator is None or whole.targets is None:
        raise InputError("validate needs a column to predict. Name it with --target.")
    rows, serial = np.arange(cut, whole.rows), whole.times is not None
    with refusals_explained(fitted.basis.recipe.recipe, whole, rows):
        coordinates, t2, q = fitted.basis.place(whole.features[cut:])
    truth, metric = whole.targets[cut:], fitted.estimator.metric
    if metric.response == "margins" and set(truth) != {0, 1}:
        raise InputError(
            f"--metric {metric.name} needs rows of both classes, and no other, in "
            f"{whole.inputs[1].name}. Add some, or give --metric accuracy."
        )
    predicted = fitted.predicted(coordinates, metric.response)
    units = None if whole.groups is None else whole.groups[cut:]
    if serial and units is None:
        units = np.arange(len(rows)) * DEFAULT_FOLDS * RUNS_PER_BLOCK // len(rows)
    found = validation_of(metric, truth, predicted, units, serial=serial)
    if whole.labels is None:
        pairs = {"actual": truth.tolist(), "predicted": predicted.tolist()}
        found = replace(found, row_numbers=whole.row_numbers[cut:].tolist(), **pairs)
    outliers = int(fitted.are_outliers(t2, q).sum())
    more = [*shared_across_splits(whole), *unlike_training(outliers, whole)]
    # The table was read as a test file is.
    notes = [
        replace(note, message=re.sub(r"\btest (file|rows)", r"validation \1", note.message))
        for note in (*record.notes, *more)
    ]
    return replace(study, record=replace(record, validation=found, notes=notes), dataset=whole)


def trains_on_sample(record: Record, model: Model) -> bool:
    return model.is_slow and 0 < record.settings.max_train_rows < record.data.rows


def fingerprint(record: Record) -> str:
    """A hash of the data, the settings and the choice, which ties a model to its result."""
    chosen = record.selection and record.selection.chosen
    parts = [
        [each.sha256 for each in record.data.inputs],
        {name: each for name, each in record.experiment.items() if name not in NOT_THE_METHOD},
        [record.choice.scaling, record.choice.k],
        chosen and [chosen.model, chosen.params],
    ]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()
