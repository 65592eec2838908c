"""The test of a sample variable keeps its level, however the rows are shuffled."""

import numpy as np
import pytest
from scipy import stats

from pcabench.explain.associations import _permutation_p


def drawn(kind, random):
    """A variable, points that it does not explain, and any groups."""
    if kind == "rotations":
        return np.sort(random.integers(3, size=1100)), random.lognormal(size=(1100, 1)), None
    if kind == "many levels":
        return random.integers(60, size=150), random.lognormal(size=(150, 2)), None
    groups = np.repeat(np.arange(12), random.integers(2, 12, 12))
    points = random.normal(size=(len(groups), 2)) + 3 * random.normal(size=(12, 2))[groups]
    if kind == "whole groups":
        return groups % 2, points, groups
    return random.normal(size=len(groups)), points, groups


@pytest.mark.parametrize("kind", ["rotations", "many levels", "whole groups", "within groups"])
def test_p_is_uniform_where_the_variable_explains_nothing(kind):
    random = np.random.default_rng(0)
    found = [_permutation_p(*drawn(kind, random), seed) for seed in range(100)]
    assert stats.kstest(found, "uniform").pvalue > 0.01


@pytest.mark.parametrize("rows", [60, 3000])
def test_p_is_that_of_an_analysis_of_variance_for_normal_points(rows):
    random, values = np.random.default_rng(1), np.arange(rows) % 3
    points = random.normal(size=rows) + 2.5 * values / np.sqrt(rows)
    exact = stats.f_oneway(*(points[values == each] for each in range(3))).pvalue
    # The shuffles stop at 999, or once 50 do as well.
    error = np.sqrt(exact / min(999, 50 / exact))
    assert _permutation_p(values, points[:, None], None, 0) == pytest.approx(exact, abs=3 * error)
