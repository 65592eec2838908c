"""The label-free rules for k. Each returns a count, or raises Undefined with the reason."""

import math
from functools import lru_cache

import numpy as np

from pcabench.arrays import Bools, Floats
from pcabench.pca.decomposition import Decomposition

RULES = ("kaiser", "variance", "parallel", "broken-stick", "elbow", "map", "mle", "gavish-donoho")
NEED_ONLY_THE_FIRST = ("kaiser", "variance", "parallel")
_ROUNDING = 1e-9
# Beyond these widths a rule would take longer than the sweep, so it runs only when asked for.
_AFFORDABLE_COLUMNS = {"map": 400, "mle": 100}


class Undefined(Exception):
    """The rule has no answer for this table."""


def apply_rule(
    name: str, pca: Decomposition, threshold: float, null: Floats | None, *, asked_for: bool
) -> int:
    """The k that a label-free rule gives. Raises Undefined where it cannot apply."""
    if pca.remainder is not None and name not in NEED_ONLY_THE_FIRST:
        raise Undefined("skipped: it needs the whole spectrum, which a sparse table does not get")
    k = _answer(name, pca, threshold, null, asked_for=asked_for)
    # Parallel analysis is the default, and so must answer. A note says that it stopped short.
    if pca.remainder and k == pca.rank and name != "parallel":
        raise Undefined(f"it keeps at least the {k} components that were computed; widen --sweep")
    return k


def _answer(
    name: str, pca: Decomposition, threshold: float, null: Floats | None, *, asked_for: bool
) -> int:
    if name in _AFFORDABLE_COLUMNS:
        _require_full_rank(pca)
        if pca.varying_columns > _AFFORDABLE_COLUMNS[name] and not asked_for:
            raise _too_costly(name)
    match name:
        case "kaiser":
            return int(np.sum(pca.eigenvalues >= kaiser_line(pca, threshold) * (1 - _ROUNDING)))
        case "variance":
            # All of the variance means every component, however small the last ones are.
            reached = pca.cumulative_variance() >= threshold - 1e-12
            return pca.rank if threshold >= 1 or not reached[-1] else int(np.argmax(reached)) + 1
        case "parallel":
            if null is None:
                raise _too_costly(name)
            return _leading_run(pca.eigenvalues > null[: pca.rank] * (1 + _ROUNDING))
    return {
        "broken-stick": _broken_stick,
        "elbow": _elbow,
        "map": _minimum_average_partial,
        "mle": _minka,
        "gavish-donoho": _gavish_donoho,
    }[name](pca)


def kaiser_line(pca: Decomposition, threshold: float) -> float:
    return threshold * pca.total_variance / pca.varying_columns


def _too_costly(name: str) -> Undefined:
    return Undefined(f"slow at this size; ask with --criterion {name}")


def _require_full_rank(pca: Decomposition) -> None:
    if pca.varying_columns < 2:
        raise Undefined("needs 2 columns that vary")
    if pca.varying_columns >= pca.rows:
        raise Undefined("needs more rows than columns")
    if pca.rank < pca.varying_columns:
        raise Undefined("singular: some columns follow from others")


def _leading_run(passed: Bools) -> int:
    return int(np.cumprod(passed).sum())


def _broken_stick(pca: Decomposition) -> int:
    pieces = min(pca.rows, pca.varying_columns)
    expected = np.cumsum(1 / np.arange(pieces, 0, -1))[::-1] / pieces
    return _leading_run(pca.eigenvalues / pca.eigenvalues.sum() > expected[: pca.rank])


def _elbow(pca: Decomposition) -> int:
    if pca.rank < 3:
        raise Undefined("needs 3 components")
    chord = np.linspace(pca.eigenvalues[0], pca.eigenvalues[-1], pca.rank)
    depths = chord - pca.eigenvalues
    if depths.max() <= _ROUNDING * pca.eigenvalues[0]:
        raise Undefined("the scree has no bend")
    return int(np.argmax(depths)) + 1


def _minimum_average_partial(pca: Decomposition) -> int:
    """Velicer (1976), searched over k = 1 to p - 1 as R's psych does."""
    spreads = np.sqrt(pca.eigenvalues / pca.eigenvalues[0])
    loadings = pca.components[:, pca.varying] * spreads[:, None]
    averages = np.full(pca.rank, np.inf)
    residual = np.zeros((pca.rank, pca.rank))
    # Built up from the last component: subtracting from the covariance would cancel digits.
    for k in range(pca.rank - 1, 0, -1):
        residual += np.outer(loadings[k], loadings[k])
        variances = np.diag(residual)
        if variances.min() > 1e-100:
            averages[k] = (1 / variances) @ np.square(residual) @ (1 / variances)
    if not np.isfinite(averages).any():
        raise Undefined("a column is a component by itself")
    return int(np.argmin(averages))


def _minka(pca: Decomposition) -> int:
    """The rank with the largest evidence, by Laplace's method (Minka 2000, equation 30)."""
    values, rows, width = pca.eigenvalues / pca.eigenvalues.mean(), pca.rows, pca.rank
    if values[-1] < 1e-14:
        raise Undefined("the variances differ too much in size")
    if np.any(-np.diff(values) < _ROUNDING * values[1:]):
        raise Undefined("some eigenvalues are equal")
    evidence = np.full(width, -np.inf)
    prior = hessian = 0.0
    for k in range(1, width):
        half, newest, noise = (width - k + 1) / 2, values[k - 1], values[k:].mean()
        prior += math.lgamma(half) - half * math.log(math.pi) - math.log(2)
        against_dropped = np.log(newest - values[k:]).sum()
        hessian += against_dropped + np.log(1 / newest - 1 / values[: k - 1]).sum()
        against_noise = (width - k) * np.log(1 / noise - 1 / values[:k]).sum()
        free = width * k - k * (k + 1) / 2
        likelihood = -rows / 2 * (np.log(values[:k]).sum() + (width - k) * math.log(noise))
        volume = (free + k) * math.log(2 * math.pi / rows) - hessian - against_noise
        evidence[k] = prior + likelihood + volume / 2
    return int(np.argmax(evidence))


def _gavish_donoho(pca: Decomposition) -> int:
    """The optimal hard threshold for an unknown noise level (2014)."""
    short, long = sorted((pca.rows, pca.varying_columns))
    if short < 2:
        raise Undefined("needs 2 columns that vary")
    singular_values = np.sqrt(np.pad(pca.eigenvalues, (0, short - pca.rank)))
    median = np.median(singular_values)
    if median == 0:
        raise Undefined("no noise to measure: most components are null")
    ratio = short / long
    known_noise = 2 * (ratio + 1) + 8 * ratio / (ratio + 1 + np.sqrt(ratio**2 + 14 * ratio + 1))
    threshold = median * np.sqrt(known_noise / _marchenko_pastur_median(ratio))
    return int(np.sum(singular_values > threshold))


@lru_cache(maxsize=16)
def _marchenko_pastur_median(ratio: float) -> float:
    # In terms of an angle, the density has no singular ends.
    edges = np.linspace(0, np.pi, 20_001)
    middles = (edges[1:] + edges[:-1]) / 2
    mass = np.cumsum(np.sin(middles) ** 2 / (1 + ratio - 2 * np.sqrt(ratio) * np.cos(middles)))
    return float(1 + ratio - 2 * np.sqrt(ratio) * np.cos(np.interp(mass[-1] / 2, mass, edges[1:])))
