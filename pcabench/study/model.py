"""The choice, refitted on the training rows, and the tables of `predict` and `transform`."""

import hashlib
import json
import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from pcabench.arrays import Bools, Cells, Floats, State, row_blocks, rows_of
from pcabench.messages import InputError, Note, counted, listed, printable, quoted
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
from pcabench.schema.loading import NewRows, read_new_rows
from pcabench.search.held_out import HeldOut
from pcabench.search.metrics import Metric
from pcabench.search.resampling import RUNS_PER_BLOCK, Split, sample_rows
from pcabench.settings.data import Reading
from pcabench.settings.study import DEFAULT_FOLDS
from pcabench.steps.base import Refusal
from pcabench.study.leaks import shared_across_splits
from pcabench.study.outliers import unlike_training
from pcabench.study.record import NOT_THE_METHOD, Record
from pcabench.study.run import Study
from pcabench.study.validation import Validation, calibrated, calibration, validation_of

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

    def place(self, features: Floats) -> tuple[Floats, Floats, Floats]:
        """Each row's coordinates, T2 and Q. They are not finite if a step cannot take the row."""
        count, basis = len(features), self.basis
        coordinates, t2, q = np.empty((count, basis.pca.rank)), np.empty(count), np.empty(count)
        size = max(_LEAST_ROWS_PER_BLOCK, _CELLS_PER_BLOCK // basis.recipe.width)
        with np.errstate(all="ignore"):
            for rows, block in row_blocks(features, size):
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
    rows, serial = np.arange(cut, len(whole.features)), whole.times is not None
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


def answer(
    fitted: FittedPipeline, data: Any, reading: Reading, *, predict: bool, chances: bool = False
) -> tuple[pd.DataFrame, list[Note]]:
    """With `predict`, each row's prediction; without, its coordinates."""
    schema, estimator = fitted.schema, fitted.estimator
    if predict and estimator is None:
        raise InputError(
            "This model is from --no-target, so it has nothing to predict. Use transform."
        )
    new = read_new_rows(schema, data, reading)
    coordinates, t2, q = fitted.place(new.features)
    # A step such as top may drop the column with the gap, yet training left such rows out too.
    gaps = np.isnan(new.features.sum(axis=1)) & ~new.unreadable
    usable = np.isfinite(t2) & np.isfinite(q) & ~new.unreadable & (schema.impute | ~gaps)
    outliers = fitted.are_outliers(t2, q) & usable
    notes = new.notes + _row_notes(fitted, new, usable, gaps, outliers)
    coordinates[~usable] = t2[~usable] = q[~usable] = np.nan
    if not predict and fitted.score_matrix is not None:
        coordinates = coordinates @ fitted.score_matrix

    columns: dict[str, Any] = {f"PC{at + 1}": each for at, each in enumerate(coordinates.T)}
    if predict and estimator:
        predicted = fitted.predicted(coordinates[usable])
        columns = {"prediction": _spread(predicted, usable, schema)}
        if estimator.metric.response == "margins" and new.labels is not None:
            predicted = fitted.predicted(coordinates[usable], "margins")
        notes += _score_notes(estimator.metric, schema, new, predicted, usable)
    columns |= {"t2": t2, "q": q, "outlier": pd.arrays.BooleanArray(outliers, ~usable)}
    if chances and estimator:
        columns |= _certainty(fitted, estimator, coordinates, usable)
    names: dict[str, Any] = {"row": np.arange(1, len(usable) + 1)}
    if new.ids is not None:
        heading = schema.id_name or "id"
        names[f"{heading} (id)" if heading in names | columns else heading] = new.ids
    return pd.DataFrame(names | columns, copy=False), notes


def _certainty(
    fitted: FittedPipeline, estimator: FittedEstimator, coordinates: Floats, usable: Bools
) -> State:
    """A column for each class that it was trained on, or else one of margins."""
    schema, state, model = fitted.schema, estimator.state, estimator.model
    if schema.task != "classify":
        raise InputError("This model predicts a number, so leave out --probabilities.")
    classes = np.unique(state["classes" if "classes" in state else "targets"])
    has_them = hasattr(model.estimator(estimator.params), "predict_proba")
    names = [f"p_{schema.class_names[at]}" for at in classes] if has_them else ["margin"]
    if not has_them and len(classes) != 2:
        raise InputError(
            f"{printable(model.words)} has no probabilities, and a margin needs two classes. "
            "Run again with --model lda, logistic or knn, or leave out --probabilities."
        )
    cells = np.full((len(usable), len(names)), np.nan)
    found = fitted.predicted(coordinates[usable], "probabilities" if has_them else "margins")
    cells[usable] = found.reshape(-1, len(names))
    return dict(zip(names, cells.T, strict=True))


def _spread(predicted: Cells, usable: Bools, schema: Schema) -> Cells:
    """The predictions at their rows, with gaps between."""
    if schema.task == "classify":
        if ((predicted < 0) | (predicted >= len(schema.class_names))).any():
            raise InputError("The model predicts a class that it does not have. Save it again.")
        cells, predicted = np.full(len(usable), None), np.array(schema.class_names, "O")[predicted]
    else:
        cells = np.full(len(usable), np.nan)
    cells[usable] = predicted
    return cells


def _rows(which: Bools) -> str:
    numbers = np.flatnonzero(which) + 1
    more = [f"{len(numbers) - 5:,} more"] if len(numbers) > 5 else []
    return f"row{'s' if len(numbers) > 1 else ''} {listed([*map(str, numbers[:5]), *more])}"


def _row_notes(
    fitted: FittedPipeline, new: NewRows, usable: Bools, gaps: Bools, outliers: Bools
) -> list[Note]:
    notes, total = [], counted(len(usable), "row")
    if fitted.schema.impute and (filled := int((gaps & usable).sum())):
        message = f"Filled the gaps of {counted(filled, 'row')} with the training medians."
        notes.append(Note("imputed", message))
    if not usable.all():
        missing = gaps & (not fitted.schema.impute)
        refused = ~usable & ~new.unreadable & ~missing
        reasons = [f"an unreadable cell in {_rows(new.unreadable)}"] if new.unreadable.any() else []
        if missing.any():
            column = fitted.schema.feature_names[np.isnan(new.features[missing.argmax()]).argmax()]
            reasons.append(f"a missing cell in {_rows(missing)} (first in {quoted(column)})")
        if refused.any():
            why = _refusal(fitted, new.features[refused.argmax()])
            reasons.append(f"{why} in {_rows(refused)}")
        message = f"Could not score {int((~usable).sum()):,} of {total}: {'; '.join(reasons)}."
        notes.append(Note("unscored-rows", message, "warning"))
    if outliers.any():
        message = (
            f"Flagged {int(outliers.sum()):,} of {total} as unlike the training rows, where about "
            f"1% is usual: {_rows(outliers)}."
        )
        notes.append(Note("outliers", message))
    elif fitted.limits is None:
        notes.append(Note("no-limits", "The training table was too small to flag outliers by."))
    return notes


def _refusal(fitted: FittedPipeline, row: Floats) -> str:
    where = ""
    try:
        with np.errstate(all="ignore"):
            fitted.basis.recipe.transform(row[None])
    except Refusal as refusal:
        if refusal.cell:
            where = f" (first in {quoted(fitted.schema.feature_names[refusal.cell[1]])})"
    return f"a value that the scaling {fitted.basis.recipe.recipe.name} cannot take{where}"


def _score_notes(
    metric: Metric, schema: Schema, new: NewRows, predicted: Cells, usable: Bools
) -> list[Note]:
    """The score, if the new table has the target."""
    truth: Cells
    notes = []
    if new.labels is not None:
        labels = np.array(new.labels, object)[usable]
        known = labels != ""
        # The model's classes come first, so they keep their codes.
        codes, names = pd.factorize(np.append(np.array(schema.class_names, "O"), labels[known]))
        truth = codes[len(schema.class_names) :]
        if metric.response == "margins" and set(truth) != {0, 1}:
            message = f"No {metric.words}: it needs rows of the model's two classes, and no other."
            return [Note("score", message)] if len(truth) else []
        if unseen := listed(map(quoted, names[len(schema.class_names) :])):
            message = f"The model was not trained on the class {unseen}, whose rows count as wrong."
            notes.append(Note("unseen-classes", message, "warning"))
    elif new.values is not None:
        known = np.isfinite(new.values[usable])
        truth = new.values[usable][known]
    else:
        return []
    if not len(truth):
        return []
    rows = np.arange(len(truth))
    score = HeldOut.of([Split(rows[:0], rows)], truth, None, metric).score(predicted[known])
    plain, figures = Validation(len(rows), score, (score, score)), ""
    if new.values is not None:
        named = calibration(calibrated(plain, truth, predicted[known]), metric).items()
        figures = f" Its {listed(f'{name} is {value}' for name, value in named)}."
    message = (
        f"{metric.show(score)} {metric.words} against {quoted(schema.target)}, on "
        f"{counted(len(truth), 'row')} of {new.source}.{figures}"
    )
    return [*notes, Note("score", message)]
