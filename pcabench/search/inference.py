"""Paired tests between candidates that were scored on the same held-out rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy

from pcabench.arrays import Bools, Floats
from pcabench.search.held_out import HeldOut
from pcabench.search.results import Candidate

Interval = tuple[float, float]
Verdict = Literal["better", "worse", "equivalent", "unclear"]
TestResult = tuple[float, float, Interval, Interval]
"""The difference, p, the interval, and one that excludes 0 exactly when p is below the level."""

ALPHA = 0.05
_OF_THE_OTHER: dict[Verdict, Verdict] = {"better": "worse", "worse": "better"}
_ROUNDING = 1e-9
_UNITS_TO_SHOW_SAMENESS = 100


@dataclass(frozen=True)
class Comparison:
    """A paired test of a's score minus b's."""

    a: Candidate
    b: Candidate
    difference: float
    interval: Interval
    p: float
    p_adjusted: float
    verdict: Verdict
    """On a."""
    adjusted_interval: Interval | None = None
    """Agrees with the verdict. The oldest stored results have none."""

    def verdict_on(self, side: Candidate) -> Verdict:
        return self.verdict if side is self.a else _OF_THE_OTHER.get(self.verdict, self.verdict)


def compare(
    held_out: HeldOut,
    pairs: Sequence[tuple[Candidate, Candidate]],
    negligible: float,
    picked_from: int = 1,
) -> list[Comparison]:
    """Test each pair (a, b), with Holm's correction for their number.

    If b was picked from `picked_from` candidates on these rows and leads, p is multiplied by that.
    """
    sign, comparisons = held_out.metric.sign, []
    losses = [(held_out.losses(a.predictions), held_out.losses(b.predictions)) for a, b in pairs]
    tests = [paired_test(held_out, *each) for each in losses]
    p_values = [p * (picked_from if sign * gap < 0 else 1) for gap, p, _, _ in tests]
    for at, stepped in enumerate(holm(p_values)):
        gap, p, interval, _ = tests[at]
        level = ALPHA * p / stepped if p else ALPHA / len(pairs)
        _, _, widened, exact = paired_test(held_out, *losses[at], level)
        shown = min(*widened, *exact), max(*widened, *exact)
        verdict: Verdict = "unclear"
        if stepped < ALPHA:
            verdict = "better" if (gap > 0) == (sign > 0) else "worse"
            shown = exact if shown[0] <= 0 <= shown[1] else shown
        elif -negligible <= interval[0] and interval[1] <= negligible:
            verdict, shown = "equivalent", interval
        adjusted = min(stepped, 1.0)
        comparisons.append(Comparison(*pairs[at], gap, interval, p, adjusted, verdict, shown))
    return comparisons


def holm(p_values: Sequence[float]) -> list[float]:
    """Holm's adjusted p-values, not yet capped at 1."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return [float(p) for p in adjusted]


def name_of_test(held_out: HeldOut) -> str:
    if held_out.splits > 1:
        return "corrected t"
    # McNemar counts every row once and as independent.
    counts_rows = held_out.metric.zero_one and not held_out.metric.balanced
    return "exact McNemar" if counts_rows and not held_out.grouped else "paired t"


def paired_test(held_out: HeldOut, a: Floats, b: Floats, level: float = ALPHA) -> TestResult:
    if name_of_test(held_out) == "exact McNemar":
        return _mcnemar(a == 0, b == 0, level)
    metric, means = held_out.metric, (float(held_out.mean_loss(a)), float(held_out.mean_loss(b)))
    noise, slope = _ROUNDING * max(means), float(metric.slope(*means))
    value = slope * (means[0] - means[1]) if abs(means[0] - means[1]) > noise else 0.0
    first_slots = np.unique(held_out.units, return_index=True)[1]
    units = len(first_slots)
    by_units = held_out.clustered_error(a - b) * np.sqrt(units / max(units - 1, 1)), units - 1
    by_splits = held_out.overlap_factor * held_out.standard_error(a - b), held_out.splits - 1
    error, df = by_splits if held_out.splits > 1 else by_units
    if error > noise and df:
        gap = abs(value / slope)
        # A few splits can agree by chance. They may not claim more than the rows themselves show.
        if by_units[0] > noise and _t_p(gap, error, df) < min(ALPHA, _t_p(gap, *by_units)):
            error, df = by_units
        reach = min(-float(scipy.special.stdtrit(df, level / 2)) * error * abs(slope), 1e300)
        widest = metric.bounds[1] - metric.bounds[0]
        interval = float(max(value - reach, -widest)), float(min(value + reach, widest))
        return value, _t_p(gap, error, df), interval, interval
    if not metric.zero_one or (value == 0 and units >= _UNITS_TO_SHOW_SAMENESS):
        # No spread to judge by: the same predictions, or a single unit.
        interval = -abs(2 * value), abs(2 * value)
        return value, 1.0, interval, interval
    # Splits that agree exactly are chance on a small table, not certainty. Count rows instead.
    _, p, (low, high), exact = _mcnemar(a[first_slots] == 0, b[first_slots] == 0, level)
    interval = min(low, value), max(high, value)
    return (value, p, interval, exact) if value else (value, 1.0, interval, (0.0, 0.0))


def _t_p(gap: float, error: float, df: int) -> float:
    return float(2 * scipy.special.stdtr(df, -gap / error))


def mcnemar_p(only_a: int, only_b: int) -> float:
    return min(1.0, 2 * float(scipy.special.bdtr(min(only_a, only_b), only_a + only_b, 0.5)))


def wilson(successes: int, trials: int, level: float = ALPHA) -> Interval:
    z = -float(scipy.special.ndtri(level / 2))
    middle = (successes + z * z / 2) / (trials + z * z)
    reach = z * np.sqrt(successes * (trials - successes) / trials + z * z / 4) / (trials + z * z)
    low = float(middle - reach) if successes else 0.0
    return low, float(middle + reach) if successes < trials else 1.0


def _mcnemar(a: Bools, b: Bools, level: float) -> TestResult:
    """The exact test, with Newcombe's (1998, method 10) interval from the two Wilson intervals."""
    rows = len(a)
    both, only_a, only_b = int(np.sum(a & b)), int(np.sum(a & ~b)), int(np.sum(~a & b))
    right_a, right_b = both + only_a, both + only_b
    agreement = float(both * (rows - right_a - only_b) - only_a * only_b)
    if agreement > 0:
        agreement = max(agreement - rows / 2, 0)
    spreads = float(right_a * (rows - right_a) * right_b * (rows - right_b))
    correlation = agreement / np.sqrt(spreads) if spreads else 0.0

    def combined(x: float, y: float) -> float:
        return float(np.sqrt(max(x * x - 2 * correlation * x * y + y * y, 0)))

    (low_a, high_a), (low_b, high_b) = wilson(right_a, rows, level), wilson(right_b, rows, level)
    value = (only_a - only_b) / rows
    interval = (
        value - combined(right_a / rows - low_a, high_b - right_b / rows),
        value + combined(high_a - right_a / rows, right_b / rows - low_b),
    )

    def least_lead(wins: int, defeats: int) -> float:
        """Clopper and Pearson's bound, among the rows on which the two differ."""
        share = float(scipy.special.betaincinv(wins, defeats + 1, level / 2)) if wins else 0.0
        return (2 * share - 1) * (wins + defeats) / rows

    exact = least_lead(only_a, only_b), -least_lead(only_b, only_a)
    return value, mcnemar_p(only_a, only_b), interval, exact
