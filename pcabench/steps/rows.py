"""Steps that change each row on its own: its size, its logarithms, or its shape as a curve."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pcabench.arrays import Floats, Matrix, Segments, State, is_sparse, varies
from pcabench.steps.base import ESTIMATORS, Refusal, SklearnSpec, Step, function_spec

_Filter = Callable[[Floats, int], Floats]


def divided(rows: Matrix, sizes: Floats) -> Matrix:
    """Each row over its size. One of size 0 becomes zeros."""
    sizes = np.where(sizes == 0, np.inf, sizes)[:, None]
    return rows.multiply(1 / sizes).tocsr() if is_sparse(rows) else rows / sizes


def _norms(rows: Matrix, order: int) -> Floats:
    if is_sparse(rows):
        return np.asarray(abs(rows).power(order).sum(axis=1) ** (1 / order))
    return np.asarray(np.linalg.norm(rows, ord=order, axis=1))


def centred(rows: Floats) -> Floats:
    moved: Floats = rows - rows.mean(axis=1, keepdims=True)
    # The first pass leaves the rounding error of a large mean, which would pass for variance.
    moved -= moved.mean(axis=1, keepdims=True)
    return moved


class Length(Step):
    """L2 normalisation."""

    name = "l2"
    meaning = "each row to unit length"
    takes_sparse = True

    def transform(self, rows: Matrix, state: State) -> Matrix:
        return divided(rows, _norms(rows, 2))

    def sklearn_spec(self) -> SklearnSpec:
        return SklearnSpec("sklearn.preprocessing.Normalizer", {"norm": "l2"})


@dataclass(frozen=True)
class Sum(Length):
    """L1 normalisation, to a total that may be given."""

    name = "row"
    meaning = "each row over its sum"
    argument_name = "TOTAL"

    argument: float = 1

    @property
    def words(self) -> str:
        return self.meaning + (f", times {self.argument:,.10g}" if self.argument != 1 else "")

    def transform(self, rows: Matrix, state: State) -> Matrix:
        return divided(rows, _norms(rows, 1) / self.argument)

    def sklearn_spec(self) -> SklearnSpec:
        if self.argument == 1:
            return SklearnSpec("sklearn.preprocessing.Normalizer", {"norm": "l1"})
        return function_spec(f"{ESTIMATORS}.to_total", total=self.argument)


def axis_columns(segments: Segments) -> Any:
    return np.concatenate([np.arange(*each) for each in segments]) if segments else slice(None)


def on_axis(change: Callable[[Floats], Floats], rows: Floats, segments: Segments) -> Floats:
    """Changes the columns of the axis together, and no others."""
    if not segments:
        return change(rows)
    changed, columns = rows.copy(), axis_columns(segments)
    changed[:, columns] = change(rows[:, columns])
    return changed


def standardised_rows(rows: Floats) -> Matrix:
    """Give each row mean 0 and standard deviation 1."""
    moved = centred(rows)
    deviations = np.linalg.norm(moved, axis=1) / np.sqrt(max(rows.shape[1] - 1, 1))
    return divided(moved, np.where(varies(rows, axis=1), deviations, 0.0))


class Snv(Step):
    """The standard normal variate."""

    name = "snv"
    is_spectral = True
    meaning = "each row standardised"

    def transform(self, rows: Floats, state: State) -> Floats:
        return on_axis(standardised_rows, rows, self.segments)

    def sklearn_spec(self) -> SklearnSpec:
        return function_spec(f"{ESTIMATORS}.snv", **self.segments_argument)


class Log(Step):
    """Logarithms, for concentrations and other positive amounts."""

    name = "log"
    meaning = "natural logarithms"
    floor = 0

    def check(self, rows: Matrix) -> None:
        if not (outside := rows <= self.floor).sum():
            return
        row, column = divmod(int(outside.argmax()), rows.shape[1])
        way_out = "Put it first in the chain, use a step such as pareto, or --ignore the column"
        if rows.min() == 0:
            way_out = "Use log1p, which takes zeros"
        problem = f"{self.name} needs values above {self.floor}, and gets {rows[row, column]:.6g}"
        raise Refusal(f"{problem}. {way_out}.", (row, column))

    def transform(self, rows: Floats, state: State) -> Floats:
        return np.log(rows)

    def sklearn_spec(self) -> SklearnSpec:
        return function_spec(f"numpy.{self.name}")


class Log1p(Log):
    """Logarithms for counts, which may be 0."""

    name = "log1p"
    meaning = "logarithms of 1 + x"
    floor = -1
    takes_sparse = True

    def transform(self, rows: Matrix, state: State) -> Matrix:
        return rows.log1p() if is_sparse(rows) else np.log1p(rows)


class Counts(Step):
    """Counts of reads or of words: a row's total is only its depth, and the sizes are skewed."""

    name = "counts"
    meaning = "each row to one total, then logged"
    takes_sparse = True

    def check(self, rows: Matrix) -> None:
        if (rows < 0).sum():
            cell = divmod(int((rows < 0).argmax()), rows.shape[1])
            raise Refusal("counts needs values of 0 or more. Give another --scaling.", cell)

    def fit(self, rows: Matrix) -> State:
        return {"total": np.array(usual_total(rows))}

    def transform(self, rows: Matrix, state: State) -> Matrix:
        shares = divided(rows, _norms(rows, 1) / state["total"])
        return shares.log1p() if is_sparse(shares) else np.log1p(shares)

    def sklearn_spec(self) -> SklearnSpec:
        return SklearnSpec(f"{ESTIMATORS}.LogCounts")


def usual_total(counts: Matrix) -> float:
    """The median row's total, as in scanpy, up to the million that is usual for deep samples."""
    return float(np.clip(np.median(np.asarray(counts.sum(axis=1))), 1, 1e6))


def scatter_corrected(rows: Floats, reference: Floats) -> Floats:
    """Regress each row on the reference, and remove the intercept and the slope."""
    shape, moved = reference - reference.mean(), centred(rows)
    slopes = np.where(varies(rows, axis=1), np.vecdot(moved, shape) / (shape @ shape), 0.0)
    return np.asarray(divided(moved, slopes) + reference.mean())


def in_segments(
    smooth: _Filter, rows: Floats, segments: Segments, window: int, order: int
) -> Floats:
    """Filters each segment alone. A short one gets a shorter window, and a tiny one no slope."""
    if not segments:
        return smooth(rows, window)
    changed = rows.copy()
    for start, stop in segments:
        if (width := stop - start) > 2:
            length = min(window, width - 1 + width % 2)
            changed[:, start:stop] = smooth(rows[:, start:stop], length)
        elif order:
            changed[:, start:stop] = 0
    return changed


class Msc(Step):
    """Multiplicative scatter correction (Geladi, MacDougall and Martens 1985)."""

    name = "msc"
    is_spectral = True
    meaning = "each row matched to the mean row"

    def fit(self, rows: Floats) -> State:
        reference = rows.mean(axis=0)[axis_columns(self.segments)]
        if np.ptp(reference) <= 1e-12 * np.abs(rows).max():
            raise Refusal("msc needs a mean row that is not flat. Put it before any centring.")
        return {"reference": reference}

    def transform(self, rows: Floats, state: State) -> Floats:
        return on_axis(lambda own: scatter_corrected(own, state["reference"]), rows, self.segments)

    def sklearn_spec(self) -> SklearnSpec:
        return SklearnSpec(f"{ESTIMATORS}.ScatterCorrection", self.segments_argument)


@dataclass(frozen=True)
class Smooth(Step):
    """Savitzky and Golay's (1964) filter. scipy.signal's import takes longer than a sweep."""

    name = "smooth"
    is_spectral = True
    meaning = "smoothed over {} columns"
    argument_name = "WINDOW"
    derivative: ClassVar[int] = 0

    argument: float = 11

    def __post_init__(self) -> None:
        if self.argument < 3 or self.argument % 2 != 1:
            raise Refusal(f"{self.name} needs an odd window of 3 or more, as in {self.name}:11.")

    def check(self, rows: Floats) -> None:
        if self.argument > (width := rows.shape[1]):
            widest = width - 1 + width % 2
            fix = f"Give {self.name}:{widest} or less, or leave" if width > 2 else "Leave"
            raise Refusal(
                f"{self.name}'s window of {self.argument:g} is wider than the {width:,} columns. "
                f"{fix} it out."
            )

    def transform(self, rows: Floats, state: State) -> Floats:
        return in_segments(self._filtered, rows, self.segments, int(self.argument), self.derivative)

    def _filtered(self, rows: Floats, window: int) -> Floats:
        half = window // 2
        positions = np.arange(-half, half + 1.0)
        to_parabola = np.linalg.pinv(np.vander(positions, 3, increasing=True))
        order = self.derivative
        terms = [math.perm(power, order) * positions ** max(power - order, 0) for power in range(3)]
        from_parabola = np.column_stack(terms)
        # A derivative ignores a row's level, whose rounding error would pass for variance.
        rows = centred(rows) if self.derivative else rows
        windows = sliding_window_view(rows, window, axis=1)
        # Each end takes the parabola of its nearest whole window.
        left = windows[:, 0] @ to_parabola.T @ from_parabola[:half].T
        right = windows[:, -1] @ to_parabola.T @ from_parabola[half + 1 :].T
        middle = np.einsum("rcw,w->rc", windows, from_parabola[half] @ to_parabola)
        return np.hstack([left, middle, right])

    def sklearn_spec(self) -> SklearnSpec:
        if self.segments:
            own = {"window": int(self.argument), "derivative": self.derivative}
            return function_spec(f"{ESTIMATORS}.savgol_apart", **self.segments_argument, **own)
        options = {"window_length": int(self.argument), "polyorder": 2, "deriv": self.derivative}
        return function_spec("scipy.signal.savgol_filter", **options)


class FirstDerivative(Smooth):
    """Removes a constant baseline."""

    name = "deriv1"
    meaning = "first derivative over {} columns"
    derivative = 1


class SecondDerivative(Smooth):
    """Removes a sloping baseline too."""

    name = "deriv2"
    meaning = "second derivative over {} columns"
    derivative = 2
