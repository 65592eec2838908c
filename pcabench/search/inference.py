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
# On the log scale, the most that one unit adds to the jackknife. Else a wild row hides it all.
_MOST_PULL = 1.5
_LEAST_RATIO = 1e-30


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
    """Test each pair (a, b), with a weighted Holm's correction for their number.

    If a swept candidate leads, p is multiplied by the `picked_from` of which it was the luckiest.
    """
    sign, comparisons = held_out.metric.sign, []
    losses = [(held_out.losses(a.predictions), held_out.losses(b.predictions)) for a, b in pairs]
    tests = [paired_test(held_out, *each) for each in losses]
    p_values = [
        p * (picked_from if (a if sign * value > 0 else b).is_of_sweep else 1)
        for (a, b), (value, p, _, _) in zip(pairs, tests, strict=True)
    ]
    # McNemar's test is exact, and with plain Holm anyone can check it from the counts.
    is_exact = name_of_test(held_out) == "exact McNemar"
    weights = [1.0 if is_exact else _disagreement(held_out, *each) for each in losses]
    for at, stepped in enumerate(holm(p_values, weights)):
        value, p, interval, _ = tests[at]
        level = ALPHA * p / stepped if p else ALPHA / len(pairs)
        _, _, widened, exact = paired_test(held_out, *losses[at], level)
        shown = min(*widened, *exact), max(*widened, *exact)
        verdict: Verdict = "unclear"
        if stepped < ALPHA:
            verdict = "better" if (value > 0) == (sign > 0) else "worse"
            shown = exact if shown[0] <= 0 <= shown[1] else shown
        elif -negligible <= interval[0] and interval[1] <= negligible:
            verdict, shown = "equivalent", interval
        adjusted = min(stepped, 1.0)
        comparisons.append(Comparison(*pairs[at], value, interval, p, adjusted, verdict, shown))
    return comparisons


def holm(p_values: Sequence[float], weights: Sequence[float]) -> list[float]:
    """Holm's (1979) weighted adjusted p-values, not yet capped at 1."""
    scaled = np.divide(p_values, weights)
    order = np.argsort(scaled, kind="stable")
    remaining = np.cumsum(np.take(weights, order)[::-1])[::-1]
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(scaled[order] * remaining)
    return [float(p) for p in np.maximum(adjusted, p_values)]


def _disagreement(held_out: HeldOut, a: Floats, b: Floats) -> float:
    """The mean squared difference. For accuracy, the share of rows that only one gets right.

    It ignores who wins, so it may weigh the tests (Westfall, Kropf and Finos 2004).
    """
    scale = 1.0 if held_out.metric.is_share else float(held_out.mean_loss(a + b)) or 1.0
    return max(float(np.average(((a - b) / scale) ** 2, weights=held_out.weights)), _ROUNDING**2)


def name_of_test(held_out: HeldOut) -> str:
    metric = held_out.metric
    if not metric.is_share:
        return "log-ratio t"
    # McNemar counts every row once and as independent.
    counts_rows = metric.zero_one and not metric.balanced and not held_out.grouped
    return "exact McNemar" if counts_rows and held_out.splits == 1 else "paired t"


def paired_test(held_out: HeldOut, a: Floats, b: Floats, level: float = ALPHA) -> TestResult:
    """The test of two candidates' losses on the same held-out rows."""
    if name_of_test(held_out) == "exact McNemar":
        return _mcnemar(a == 0, b == 0, level)
    metric, means = held_out.metric, (float(held_out.mean_loss(a)), float(held_out.mean_loss(b)))
    is_tie = abs(means[0] - means[1]) <= _ROUNDING * max(means)
    value = 0.0 if is_tie else float(metric.slope(*means)) * (means[0] - means[1])
    firsts = np.unique(held_out.units, return_index=True)[1]
    if len(firsts) > 1 and not np.allclose(a, b, rtol=_ROUNDING, atol=0):
        test = _paired_t if metric.is_share else _log_ratio_t
        p, interval = test(held_out, a, b, value, level)
        return value, p, interval, interval
    # No spread to judge by: the same predictions, or a single unit.
    interval = -abs(2 * value), abs(2 * value)
    if metric.zero_one and len(firsts) < _UNITS_TO_SHOW_SAMENESS:
        low, high = _mcnemar(a[firsts] == 0, b[firsts] == 0, level)[2]
        interval = min(low, -abs(value)), max(high, abs(value))
    return value, 1.0, interval, interval


def _paired_t(
    held_out: HeldOut, a: Floats, b: Floats, value: float, level: float
) -> tuple[float, Interval]:
    """p and the interval, of the difference over all repeats, against the variance within one."""
    totals = held_out.unit_totals(a - b - held_out.mean_loss(a - b))
    repeats, units = held_out.unit_is_held.sum(axis=0), totals.shape[1]
    by_units = np.sum(repeats * totals**2) * units / (units - 1)
    # A few units can agree by chance. They may not claim more than McNemar's variance allows.
    by_rows = repeats[held_out.units] @ ((a - b) * held_out.weights / held_out.weights.sum()) ** 2
    p, reach = _t_test(held_out, value, max(by_units, by_rows), level)
    return p, (max(value - reach, -1.0), min(value + reach, 1.0))


def _log_ratio_t(
    held_out: HeldOut, a: Floats, b: Floats, value: float, level: float
) -> tuple[float, Interval]:
    """p and the interval, from the log ratio of the mean losses and its jackknife variance."""
    larger = max(float(held_out.mean_loss(a)), float(held_out.mean_loss(b)))
    # An exact fit has no logarithm.
    totals = np.array([held_out.unit_totals(each / larger + _LEAST_RATIO) for each in (a, b)])
    means = totals.sum(axis=(1, 2))
    shares = totals / means[:, None, None]
    rest = 1 - shares.sum(axis=1)
    pulls = np.abs(np.subtract(*np.log(np.maximum(rest, _ROUNDING))))
    pulls = np.where(rest.min(axis=0) < _ROUNDING, _MOST_PULL, np.minimum(pulls, _MOST_PULL))
    # The mean over repeats hides how much a unit varies between them, and one repeat has that too.
    is_held = held_out.unit_is_held
    between_repeats = is_held.sum(axis=0) ** 2 @ np.var(shares[0] - shares[1], 0, where=is_held)
    log_ratio = float(np.log(means[0] / means[1])) if value else 0.0
    p, reach = _t_test(held_out, log_ratio, pulls @ pulls + between_repeats, level)

    def in_units(end: float) -> float:
        """The difference of scores at this ratio, with the lower one held as it is."""
        with np.errstate(over="ignore"):
            lower, higher = held_out.metric.score(means.min() * np.exp([0, abs(end)]))
            size = min((higher - lower) * held_out.metric.score(larger), 1e300)
        return float(np.copysign(size, end))

    return p, (min(in_units(log_ratio - reach), value), max(in_units(log_ratio + reach), value))


def _t_test(held_out: HeldOut, value: float, variance: float, level: float) -> tuple[float, float]:
    """The p-value, and half of the interval's width."""
    if held_out.splits > 1 and held_out.repeats == 1:
        # Rows trained each other's models, which can double the variance. Repeats make up for
        # that, as their mean varies less than the one repeat that it is held against.
        variance *= 2
    elif held_out.splits == 1 and held_out.across_models:
        # Other training rows would give another difference (Nadeau and Bengio 2003).
        variance *= 1 + len(held_out.rows) / held_out.training_rows
    error, df = max(float(np.sqrt(variance)), _ROUNDING), max(held_out.effective_units - 1.0, 1.0)
    # Errors are skewed, so their variance is known about as well as from half as many units.
    df *= 1 if held_out.metric.is_share else 0.5
    p = 2 * float(scipy.special.stdtr(df, -abs(value) / error))
    return p, -float(scipy.special.stdtrit(df, level / 2)) * error


def mcnemar_p(only_a: int, only_b: int) -> float:
    return min(1.0, 2 * float(scipy.special.bdtr(min(only_a, only_b), only_a + only_b, 0.5)))


def wilson(successes: int, trials: int, level: float = ALPHA) -> Interval:
    """Wilson's score interval for a share."""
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
    below = combined(right_a / rows - low_a, high_b - right_b / rows)
    interval = value - below, value + combined(high_a - right_a / rows, right_b / rows - low_b)

    def least_lead(wins: int, defeats: int) -> float:
        """Clopper and Pearson's bound, among the rows on which the two differ."""
        share = float(scipy.special.betaincinv(wins, defeats + 1, level / 2)) if wins else 0.0
        return (2 * share - 1) * (wins + defeats) / rows

    exact = least_lead(only_a, only_b), -least_lead(only_b, only_a)
    return value, mcnemar_p(only_a, only_b), interval, exact
