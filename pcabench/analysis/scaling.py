"""Scalings, and median imputation, fitted on training rows alone."""

from dataclasses import dataclass

import numpy as np

from pcabench.arrays import Bools, Floats

EPSILON = float(np.finfo(np.float64).eps)
ROW_SCALINGS = ("row", "l2", "snv")


def varies(values: Floats, axis: int = 0) -> Bools:
    """Whether each column (or row) varies by more than the rounding error of its own values."""
    low, high = values.min(axis=axis), values.max(axis=axis)
    return np.asarray(high - low > 64 * EPSILON * np.maximum(np.abs(low), np.abs(high)))


@dataclass(frozen=True)
class Scaler:
    name: str
    medians: Floats | None = None
    means: Floats | None = None
    inverse_deviations: Floats | None = None

    def apply(self, rows: Floats) -> Floats:
        rows = _filled(rows, self.medians)
        if self.means is not None and self.inverse_deviations is not None:
            centred = rows - self.means
            centred *= self.inverse_deviations
            return centred
        return _scale_rows(rows, self.name) if self.name in ROW_SCALINGS else rows

    @property
    def removed_offsets(self) -> Floats | float:
        """What centring took from each column, in scaled units. Its rounding error remains."""
        if self.means is None or self.inverse_deviations is None:
            return 0.0
        return np.abs(self.means) * self.inverse_deviations


def fit_scaler(name: str, rows: Floats, *, impute: bool = False) -> Scaler:
    medians = _medians(rows) if impute else None
    if name != "column":
        return Scaler(name, medians)
    rows = _filled(rows, medians)
    inverse = _inverse(rows.std(axis=0, ddof=1), varies(rows))
    return Scaler(name, medians, rows.mean(axis=0), inverse)


def flat_rows(name: str, rows: Floats) -> Bools:
    """The rows that a row scaling has nothing to divide by, and turns into zeros."""
    return ~varies(rows, axis=1) if name == "snv" else np.asarray(~rows.any(axis=1))


def _scale_rows(rows: Floats, name: str) -> Floats:
    usable = ~flat_rows(name, rows)
    if name == "snv":
        rows = rows - rows.mean(axis=1, keepdims=True)
        # The first pass leaves the rounding error of a large mean, which would pass for variance.
        rows -= rows.mean(axis=1, keepdims=True)
    sizes = np.linalg.norm(rows, ord=1 if name == "row" else 2, axis=1)
    if name == "snv":
        sizes /= np.sqrt(max(rows.shape[1] - 1, 1))
    return np.asarray(rows / np.where(usable & (sizes > 0), sizes, np.inf)[:, None])


def _inverse(sizes: Floats, usable: Bools) -> Floats:
    return np.asarray(np.divide(1.0, sizes, out=np.zeros_like(sizes), where=usable))


def _medians(rows: Floats) -> Floats:
    medians = np.zeros(rows.shape[1])
    seen = ~np.isnan(rows).all(axis=0)
    medians[seen] = np.nanmedian(rows[:, seen], axis=0)
    return medians


def _filled(rows: Floats, medians: Floats | None) -> Floats:
    return rows if medians is None else np.where(np.isnan(rows), medians, rows)
