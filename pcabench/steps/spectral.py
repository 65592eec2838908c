"""Steps for rows that are curves, such as spectra."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from pcabench.arrays import Floats, Segments, State, varies
from pcabench.steps.base import ESTIMATORS, Refusal, SklearnSpec, Step, function_spec
from pcabench.steps.rows import axis_columns, centred, divided, on_axis

_Filter = Callable[[Floats, int], Floats]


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
