"""Scores predictions on rows that took no part in the choice."""

from dataclasses import dataclass, replace

import numpy as np
import scipy

from pcabench.arrays import Cells, Ints
from pcabench.messages import InputError, Note
from pcabench.pca.basis import refusals_explained
from pcabench.predict.model import FittedPipeline
from pcabench.schema.dataset import Dataset
from pcabench.search.correction import interval_of_one
from pcabench.search.held_out import HeldOut
from pcabench.search.inference import Interval
from pcabench.search.metrics import Metric
from pcabench.search.resampling import RUNS_PER_BLOCK, Split
from pcabench.settings.study import DEFAULT_FOLDS


@dataclass(frozen=True)
class Validation:
    """The score on new rows. For numbers, also what a calibration reports."""

    rows: int
    score: float
    interval: Interval
    r2: float | None = None
    bias: float | None = None
    """The mean of predicted minus measured."""
    bias_p: float | None = None
    """From the t-test that it is 0."""
    slope: float | None = None
    """Of predicted against measured."""
    sep: float | None = None
    """The standard deviation of the residuals."""
    rpd: float | None = None
    """The target's standard deviation, over `sep`."""
    row_numbers: list[int] | None = None
    actual: list[float] | None = None
    predicted: list[float] | None = None


def validate(fitted: FittedPipeline, whole: Dataset) -> tuple[Validation, list[Note]]:
    """The model's score on the rows of `whole` that come after its training rows."""
    assert fitted.estimator is not None
    assert whole.targets is not None
    cut, count, metric = whole.train_rows, whole.test_rows, fitted.estimator.metric
    with refusals_explained(fitted.basis.recipe.recipe, whole, np.arange(cut, whole.rows)):
        coordinates, t2, q = fitted.basis.place(whole.features[cut:])
    if metric.response == "margins" and set(whole.targets[cut:]) != {0, 1}:
        raise InputError(
            f"--metric {metric.name} needs rows of both classes, and no other, in "
            f"{whole.sources[1]}. Add some, or give --metric accuracy."
        )
    points = fitted.inputs(whole.features[cut:], coordinates)
    truth, predicted = whole.targets[cut:], fitted.estimator.respond(points, metric.response)
    units, serial = None if whole.groups is None else whole.groups[cut:], whole.times is not None
    if serial and units is None:
        units = np.arange(count) * DEFAULT_FOLDS * RUNS_PER_BLOCK // count
    held_out = replace(all_held_out(truth, units, metric), serial=serial)
    interval = interval_of_one(held_out, held_out.losses(predicted))
    numbers = whole.row_numbers[cut:].tolist()
    found = Validation(count, held_out.score(predicted), interval, row_numbers=numbers)
    if metric.task == "regress":
        pairs = {"actual": truth.tolist(), "predicted": predicted.tolist()}
        found = replace(calibrated(found, truth, predicted), **pairs)
    return found, unlike_training(int(fitted.are_outliers(t2, q).sum()), whole)


def all_held_out(truth: Cells, units: Ints | None, metric: Metric) -> HeldOut:
    """Rows of which none was trained on, as one split."""
    rows = np.arange(len(truth))
    return HeldOut.of([Split(rows[:0], rows)], truth, units, metric)


def unlike_training(outliers: int, dataset: Dataset) -> list[Note]:
    """A warning if so many outliers among the rows of the second table are far too many."""
    message = (
        f"{outliers:,} of the {dataset.test_rows:,} rows of {dataset.sources[-1]} are outliers, "
        "where about 1% is usual. Check that both files were measured alike."
    )
    is_many = outliers > max(2, 0.1 * dataset.test_rows)
    return [Note("other-scale", message, "warning")] if is_many else []


def calibrated(found: Validation, truth: Cells, predicted: Cells) -> Validation:
    """The validation, with the figures of a calibration."""
    residuals, centred = predicted - truth, truth - truth.mean()
    found = replace(found, bias=float(residuals.mean()))
    if not (total := centred @ centred):
        return found
    sep, slope = float(residuals.std(ddof=1)), centred @ (predicted - predicted.mean()) / total
    r2, rpd = 1 - residuals @ residuals / total, float(truth.std(ddof=1)) / sep if sep else None
    t = abs(residuals.mean()) * np.sqrt(len(truth)) / sep if sep else 0
    p = float(2 * scipy.special.stdtr(len(truth) - 1, -t))
    return replace(found, r2=float(r2), slope=float(slope), sep=sep, rpd=rpd, bias_p=p)


def calibration(found: Validation, metric: Metric) -> dict[str, str]:
    """The figures of a calibration that it has, by name and spelled."""
    in_units = {"bias": found.bias, "SEP": found.sep}
    ratios = {"slope": found.slope, "R2": found.r2, "RPD": found.rpd}
    spelled = {n: metric.show(x, like=found.score) for n, x in in_units.items() if x is not None}
    spelled |= {n: f"{x:z.{1 if n == 'RPD' else 3}f}" for n, x in ratios.items() if x is not None}
    return spelled
