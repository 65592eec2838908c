"""The tables of `predict` and `transform`, a block of rows at a time, and what to say of them."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from pcabench.arrays import Bools, Cells, Floats, Ints, Matrix, State, dense, rows_of
from pcabench.messages import InputError, Note, Observer, counted, listed, quoted
from pcabench.models.base import Response
from pcabench.predict.model import FittedEstimator, FittedPipeline
from pcabench.predict.validation import Validation, all_held_out, calibrated, calibration
from pcabench.schema.dataset import Schema
from pcabench.schema.new_rows import NewRows, read_new_rows
from pcabench.settings.data import Reading
from pcabench.steps.base import Refusal
from pcabench.tables.blocks import CELLS_PER_BLOCK, Block, Part, open_blocks
from pcabench.threads import Mapper

_MOST_SCORED_ROWS, _NAMED_ROWS = 2_000_000, 5


class Request(NamedTuple):
    """What is wanted of a model: with `predict` each row's prediction, else its coordinates."""

    fitted: FittedPipeline
    reading: Reading
    predict: bool
    probabilities: bool = False
    stride: int = 1
    """Only rows this far apart count in the score, so that memory does not grow with the table."""


@dataclass(frozen=True)
class RowList:
    """Some of the rows: how many, the first of their numbers, and what is wrong with the first."""

    count: int = 0
    first: tuple[int, ...] = ()
    cause: str = ""

    def __add__(self, more: "RowList") -> "RowList":
        first = (self.first + more.first)[:_NAMED_ROWS]
        return RowList(self.count + more.count, first, self.cause or more.cause)

    def __str__(self) -> str:
        more = [f"{self.count - _NAMED_ROWS:,} more"] if self.count > _NAMED_ROWS else []
        return f"row{'s' if self.count > 1 else ''} {listed([*map(str, self.first), *more])}"


@dataclass
class Summary:
    """What there is to say of some rows. Those of consecutive blocks add up."""

    source: str = ""
    notes: dict[str, Note] = field(default_factory=dict)
    row_lists: dict[str, RowList] = field(default_factory=dict)
    scored: list[tuple[Cells, Cells]] = field(default_factory=list)
    """The true values and the predictions, where the table has the target."""

    def add(self, more: "Summary") -> None:
        self.source, self.scored = more.source, self.scored + more.scored
        self.notes |= {key: note for key, note in more.notes.items() if key not in self.notes}
        for kind, rows in more.row_lists.items():
            self.row_lists[kind] = self.row_lists.get(kind, RowList()) + rows


class OutputTable:
    """The table of a Request, in blocks. Once they are read, `notes` has the rest."""

    def __init__(self, request: Request, data: Any, mapper: Mapper, *, is_local: bool) -> None:
        """With `is_local`, blocks are read here. Other workers read their own parts."""
        schema, reading = request.fitted.schema, request.reading
        if request.predict and request.fitted.estimator is None:
            raise InputError(
                "This model is from --no-target, so it has nothing to predict. Use transform."
            )
        needs_all = reading.transpose or schema.transpose or schema.pivot
        is_path = isinstance(data, str | os.PathLike) and not needs_all
        file = open_blocks(os.fspath(data)) if is_path else None
        self.request, self._summary = request, Summary()
        if file and (file.rows * file.width > CELLS_PER_BLOCK or not is_local or file.is_folder):
            request = request._replace(stride=-(-file.rows // _MOST_SCORED_ROWS))
            blocks = (block for part in file.parts for block in part.blocks())
            found = mapper(partial(_apply_to_part, request), blocks if is_local else file.parts)
            self.rows, self._parts = file.rows, found
        else:
            whole = _apply(request, data, mapper if is_local else map)
            self.rows, self._parts = len(whole[0]), iter([[whole]])

    def blocks(self, observer: Observer) -> Iterator[pd.DataFrame]:
        done = 0
        for table, summary in chain.from_iterable(self._parts):
            self._summary.add(summary)
            yield table
            observer.progress(done := done + len(table), self.rows, "rows")

    @property
    def notes(self) -> list[Note]:
        fitted, summary = self.request.fitted, self._summary
        notes = [*summary.notes.values(), *_row_notes(fitted, self.rows, summary.row_lists)]
        return [*notes, *_score_notes(fitted, summary)]


def _apply_to_part(request: Request, part: Part | Block) -> list[tuple[pd.DataFrame, Summary]]:
    return [_apply(request, block) for block in part.blocks()]


def _apply(request: Request, data: Any, mapper: Mapper = map) -> tuple[pd.DataFrame, Summary]:
    fitted, schema, estimator = request.fitted, request.fitted.schema, request.fitted.estimator
    source = data.source if (is_block := isinstance(data, Block)) else None
    if is_block:
        rows = f"{data.start + 1:,} to {data.start + data.rows:,}"
        data = replace(data, source=f"{data.source} (rows {rows})")
    new = read_new_rows(schema, data, request.reading)
    coordinates, t2, q = fitted.basis.place_new(new.features, mapper)
    numbers = np.arange(len(t2)) + 1 + (data.start if is_block else 0)
    # A step such as top may drop the incomplete column, yet training left such rows out too.
    with np.errstate(all="ignore"):
        missing = np.isnan(new.features @ np.ones(new.features.shape[1])) & ~new.unreadable
    usable = np.isfinite(t2) & np.isfinite(q) & ~new.unreadable & (schema.impute | ~missing)
    outliers = fitted.are_outliers(t2, q) & usable
    row_lists = _row_lists(fitted, new, numbers, usable, missing, outliers)
    summary = Summary(source or new.source, row_lists=row_lists)
    # Of a file in blocks, each kind of note is given for the first block that has it.
    summary.notes = {each.code if is_block else each.message: each for each in new.notes}
    coordinates[~usable] = t2[~usable] = q[~usable] = np.nan

    if request.predict and estimator:
        points = fitted.inputs(rows_of(new.features, np.flatnonzero(usable)), coordinates[usable])
        predicted = estimator.respond(points, "labels")
        table = pd.DataFrame({"prediction": _spread(predicted, usable, fitted)})
        if estimator.metric.response == "margins" and new.labels is not None:
            predicted = estimator.respond(points, "margins")
        truth = new.values if new.labels is None else np.array(new.labels, object)
        if truth is not None:
            is_known = truth != "" if new.values is None else np.isfinite(truth)
            counts = (is_known & (numbers % request.stride == 0))[usable]
            summary.scored.append((truth[usable][counts], predicted[counts]))
    else:
        rotated = coordinates if fitted.score_matrix is None else coordinates @ fitted.score_matrix
        table = pd.DataFrame(rotated, copy=False).rename(columns=lambda at: f"PC{at + 1}")
    more: dict[str, Any] = {"t2": t2, "q": q, "outlier": pd.arrays.BooleanArray(outliers, ~usable)}
    if request.probabilities and estimator:
        more |= _certainty(schema, estimator, points, usable)
    names: dict[str, Any] = {"row": numbers}
    if new.ids is not None:
        is_corner = schema.transpose and schema.id_name in schema.columns[:1]
        heading = "sample" if is_corner else schema.id_name or "id"
        names[f"{heading} (id)" if heading in (*names, *table, *more) else heading] = new.ids
    return pd.concat([pd.DataFrame(names), table, pd.DataFrame(more)], axis=1), summary


def _certainty(schema: Schema, estimator: FittedEstimator, points: Floats, usable: Bools) -> State:
    """A column for each class that it was trained on, and for two calibrated ones the margin."""
    if schema.task != "classify":
        raise InputError("This model predicts a number, so leave out --probabilities.")
    classes, has_own = estimator.classes, estimator.model.has_probabilities
    wanted: dict[Response, list[str]] = {}
    if has_own or estimator.temperature is not None:
        wanted["probabilities"] = [f"p_{schema.class_names[at]}" for at in classes]
    if not has_own and len(classes) == 2:
        wanted["margins"] = ["margin"]
    if not wanted:
        raise InputError(
            "This model is from a release that did not calibrate it. Run its experiment.toml "
            "again, or leave out --probabilities."
        )
    columns: State = {}
    for response, names in wanted.items():
        cells = np.full((len(usable), len(names)), np.nan)
        if usable.any():
            cells[usable] = estimator.respond(points, response).reshape(-1, len(names))
        columns |= dict(zip(names, cells.T, strict=True))
    return columns


def _spread(predicted: Cells, usable: Bools, fitted: FittedPipeline) -> Cells:
    """The predictions at their rows, and missing at the others."""
    schema = fitted.schema
    if schema.task == "classify":
        if ((predicted < 0) | (predicted >= len(schema.class_names))).any():
            raise InputError("The model predicts a class that it does not have. Save it again.")
        cells, predicted = np.full(len(usable), None), np.array(schema.class_names, "O")[predicted]
    else:
        cells = np.full(len(usable), np.nan)
    cells[usable] = predicted
    return cells


def _row_lists(
    fitted: FittedPipeline, new: NewRows, numbers: Ints, usable: Bools, holed: Bools, odd: Bools
) -> dict[str, RowList]:
    missing = holed & (not fitted.schema.impute)
    refused, causes = ~usable & ~new.unreadable & ~missing, {}
    if missing.any():
        column = np.isnan(dense(new.features[[missing.argmax()]])).argmax()
        causes["missing"] = quoted(fitted.schema.feature_names[column])
    if refused.any():
        causes["refused"] = _refusal(fitted, new.features[[refused.argmax()]])
    kinds = {"filled": holed & usable, "unreadable": new.unreadable, "outliers": odd}
    return {
        kind: RowList(int(rows.sum()), tuple(numbers[rows][:_NAMED_ROWS]), causes.get(kind, ""))
        for kind, rows in (kinds | {"missing": missing, "refused": refused}).items()
    }


def _refusal(fitted: FittedPipeline, row: Matrix) -> str:
    where = ""
    try:
        with np.errstate(all="ignore"):
            fitted.basis.recipe.transform(row)
    except Refusal as refusal:
        if refusal.cell:
            where = f" (first in {quoted(fitted.schema.feature_names[refusal.cell[1]])})"
    return f"a value that the scaling {fitted.basis.recipe.recipe.name} cannot take{where}"


def _row_notes(fitted: FittedPipeline, rows: int, row_lists: dict[str, RowList]) -> Iterator[Note]:
    total, missing, refused = counted(rows, "row"), row_lists["missing"], row_lists["refused"]
    if filled := row_lists["filled"].count:
        how = "from their other cells" if fitted.basis.recipe.recipe.regresses else "with medians"
        message = f"Filled the missing cells of {counted(filled, 'row')} {how}."
        yield Note("imputed", message, "warning" if filled > rows / 2 else "note")
    reasons = {
        "unreadable": f"an unreadable cell in {row_lists['unreadable']}",
        "missing": f"a missing cell in {missing} (first in {missing.cause})",
        "refused": f"{refused.cause} in {refused}",
    }
    if lost := sum(row_lists[kind].count for kind in reasons):
        why = "; ".join(reason for kind, reason in reasons.items() if row_lists[kind].count)
        yield Note("unscored-rows", f"Could not score {lost:,} of {total}: {why}.", "warning")
    if (outliers := row_lists["outliers"]).count:
        message = (
            f"Flagged {outliers.count:,} of {total} as unlike the training rows, where about "
            f"1% is usual: {outliers}."
        )
        yield Note("outliers", message, "warning" if outliers.count > rows / 10 else "note")
    elif fitted.limits is None:
        yield Note("outliers", "The training table was too small to flag outliers by.")


def _score_notes(fitted: FittedPipeline, summary: Summary) -> Iterator[Note]:
    """The score, if the new table has the target."""
    if fitted.estimator is None or not sum(len(truth) for truth, _ in summary.scored):
        return
    truth, predicted = map(np.concatenate, zip(*summary.scored, strict=True))
    metric, classes, figures = fitted.estimator.metric, fitted.schema.class_names, ""
    if classes:
        # The model's classes come first, so they keep their codes.
        codes, names = pd.factorize(np.append(np.array(classes, "O"), truth))
        truth = codes[len(classes) :]
        if metric.response == "margins" and set(truth) != {0, 1}:
            message = f"No {metric.words}: it needs rows of the model's two classes, and no other."
            yield Note("score", message)
            return
        if unseen := listed(map(quoted, names[len(classes) :])):
            message = f"The model was not trained on the class {unseen}, whose rows count as wrong."
            yield Note("unseen-classes", message, "warning")
    score = all_held_out(truth, None, metric).score(predicted)
    if not classes:
        found = calibrated(Validation(len(truth), score, (score, score)), truth, predicted)
        named = calibration(found, metric).items()
        figures = f" Its {listed(f'{name} is {value}' for name, value in named)}."
    message = (
        f"{metric.show(score)} {metric.words} against {quoted(fitted.schema.target)}, on "
        f"{counted(len(truth), 'row')} of {summary.source}.{figures}"
    )
    yield Note("score", message)
