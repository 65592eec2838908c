"""Scores predictions on rows that took no part in the choice."""

from dataclasses import dataclass, replace

import numpy as np

from pcabench.arrays import Cells, Ints
from pcabench.search.held_out import HeldOut
from pcabench.search.inference import Interval
from pcabench.search.metrics import Metric
from pcabench.search.resampling import Split
from pcabench.search.selection import interval_of_one


@dataclass(frozen=True)
class Validation:
    """The score on new rows. For numbers, also what a calibration reports."""

    rows: int
    score: float
    interval: Interval
    r2: float | None = None
    bias: float | None = None
    """The mean of predicted minus measured."""
    slope: float | None = None
    """Of predicted against measured."""
    sep: float | None = None
    """The standard deviation of the residuals."""
    rpd: float | None = None
    """The target's standard deviation, over `sep`."""
    row_numbers: list[int] | None = None
    actual: list[float] | None = None
    predicted: list[float] | None = None


def validation_of(
    metric: Metric,
    truth: Cells,
    predicted: Cells,
    units: Ints | None = None,
    *,
    serial: bool = False,
) -> Validation:
    rows = np.arange(len(truth))
    held_out = replace(HeldOut.of([Split(rows[:0], rows)], truth, units, metric), serial=serial)
    interval = interval_of_one(held_out, held_out.losses(predicted))
    found = Validation(len(rows), held_out.score(predicted), interval)
    return found if metric.task == "classify" else calibrated(found, truth, predicted)


def calibrated(found: Validation, truth: Cells, predicted: Cells) -> Validation:
    residuals, centred = predicted - truth, truth - truth.mean()
    found = replace(found, bias=float(residuals.mean()))
    if not (total := centred @ centred):
        return found
    sep, slope = float(residuals.std(ddof=1)), centred @ (predicted - predicted.mean()) / total
    r2, rpd = 1 - residuals @ residuals / total, float(truth.std(ddof=1)) / sep if sep else None
    return replace(found, r2=float(r2), slope=float(slope), sep=sep, rpd=rpd)


def calibration(found: Validation, metric: Metric) -> dict[str, str]:
    """The figures that it has, by name and spelled."""
    in_units = {"bias": found.bias, "SEP": found.sep}
    ratios = {"slope": found.slope, "R2": found.r2, "RPD": found.rpd}
    spelled = {n: metric.show(x, like=found.score) for n, x in in_units.items() if x is not None}
    return spelled | {
        n: f"{x:z.{1 if n == 'RPD' else 3}f}" for n, x in ratios.items() if x is not None
    }
