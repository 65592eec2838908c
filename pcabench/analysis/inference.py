"""Paired tests between two settings that were scored on the same held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import stats

from pcabench.analysis.scoring import HeldOut
from pcabench.arrays import Bools

ALPHA = 0.05
_ROUNDING = 1e-12
_UNITS_TO_SHOW_SAMENESS = 100


@dataclass(frozen=True)
class Difference:
    value: float
    interval: tuple[float, float]
    p: float


def name_of_test(held_out: HeldOut) -> str:
    if len(held_out.splits) > 1:
        return "corrected t"
    # McNemar counts every row once and as independent, which these two cases do not.
    return "paired t" if held_out.balanced or held_out.groups is not None else "exact McNemar"


def compare(held_out: HeldOut, a: Bools, b: Bools) -> Difference:
    if name_of_test(held_out) == "exact McNemar":
        return _mcnemar(a, b)
    value = float(held_out.score(a) - held_out.score(b))
    value = 0.0 if abs(value) < _ROUNDING else value
    first_slots = np.unique(held_out.units, return_index=True)[1]
    units = len(first_slots)
    if len(held_out.splits) > 1:
        gaps = held_out.split_scores(a) - held_out.split_scores(b)
        error, df = held_out.overlap_factor * np.sqrt(gaps.var(ddof=1) / len(gaps)), len(gaps) - 1
    else:
        df = units - 1
        error = held_out.unit_error(a.astype(np.float64) - b) * np.sqrt(units / max(df, 1))
    if error > _ROUNDING:
        reach = float(stats.t.ppf(1 - ALPHA / 2, df) * error)
        p = float(2 * stats.t.sf(abs(value) / error, df))
        return Difference(value, (max(value - reach, -1.0), min(value + reach, 1.0)), p)
    if value == 0 and units >= _UNITS_TO_SHOW_SAMENESS:
        return Difference(0.0, (0.0, 0.0), 1.0)
    # Splits that agree exactly are chance on a small table, not certainty. Count rows instead.
    counted = _mcnemar(a[first_slots], b[first_slots])
    low, high = counted.interval
    return Difference(value, (min(low, value), max(high, value)), counted.p if value else 1.0)


def mcnemar_p(only_a: int, only_b: int) -> float:
    return float(stats.binomtest(only_a, only_a + only_b).pvalue) if only_a + only_b else 1.0


def wilson(successes: int, trials: int) -> tuple[float, float]:
    low, high = stats.binomtest(successes, trials).proportion_ci(method="wilson")
    return float(low), float(high)


def holm(p_values: Sequence[float]) -> list[float]:
    order = np.argsort(p_values, kind="stable")
    stepped = np.asarray(p_values)[order] * np.arange(len(order), 0, -1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum(np.maximum.accumulate(stepped), 1.0)
    return [float(p) for p in adjusted]


def verdict(
    difference: Difference, p_adjusted: float, tolerance: float
) -> Literal["better", "worse", "equivalent", "unclear"]:
    if p_adjusted < ALPHA:
        return "better" if difference.value > 0 else "worse"
    low, high = difference.interval
    return "equivalent" if -tolerance <= low and high <= tolerance else "unclear"


def _mcnemar(a: Bools, b: Bools) -> Difference:
    """The exact test, with Newcombe's (1998, method 10) interval from the two Wilson intervals."""
    rows = len(a)
    both, only_a, only_b = int(np.sum(a & b)), int(np.sum(a & ~b)), int(np.sum(~a & b))
    right_a, right_b = both + only_a, both + only_b
    agreement = float(both * (rows - right_a - only_b) - only_a * only_b)
    if agreement > 0:
        agreement = max(agreement - rows / 2, 0)
    margins = float(right_a * (rows - right_a) * right_b * (rows - right_b))
    correlation = agreement / np.sqrt(margins) if margins else 0.0

    def combined(x: float, y: float) -> float:
        return float(np.sqrt(max(x * x - 2 * correlation * x * y + y * y, 0)))

    (low_a, high_a), (low_b, high_b) = wilson(right_a, rows), wilson(right_b, rows)
    value = (only_a - only_b) / rows
    interval = (
        value - combined(right_a / rows - low_a, high_b - right_b / rows),
        value + combined(high_a - right_a / rows, right_b / rows - low_b),
    )
    return Difference(value, interval, mcnemar_p(only_a, only_b))
