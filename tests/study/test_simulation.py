"""A short, seeded slice of `make simulate`, so that a broken interval or correction fails here."""

import numpy as np
import pytest
from scenarios import SCENARIOS
from simulation import SCORERS, report_power

import pcabench

SETS, NEW_ROWS = 20, 1500


@pytest.mark.parametrize(
    ("name", "most_bias", "most_width"),
    [("noise", 0.02, 0.4), ("signal", 0.02, 0.21), ("skewed", 0.03, 0.6)],
)
def test_the_interval_covers_the_score_on_new_rows(name, most_bias, most_width):
    scenario, found = SCENARIOS[name], []
    options = scenario.options | {"scaling": "column", "repeats": 1, "baselines": False}
    options |= {"preset": "named"}
    for seed in range(SETS):
        draw = scenario.source(np.random.default_rng(seed))
        result = pcabench.run(draw.X, draw.y, seed=seed, **options)
        scorer = SCORERS["rmse" if result.choice.accuracy is None else "accuracy"]
        predicted = result.pipeline().fit(draw.X, draw.y).predict(draw.new_X[:NEW_ROWS])
        truth = scorer(draw.new_y[:NEW_ROWS], predicted)
        found.append((truth, result.choice.corrected_score, *result.choice.interval))
    truth, corrected, low, high = np.transpose(found)
    assert np.mean((low <= truth) & (truth <= high)) >= 0.93
    assert abs(np.mean(corrected - truth)) <= most_bias
    assert np.mean(high - low) <= most_width


def test_the_simulation_fails_without_the_gain_in_power(capsys):
    by_both, by_us = [True, True], [True, False]
    assert report_power([by_both, by_us, [False, False]], is_required=True)
    assert not report_power([by_both, by_both, by_us], is_required=True)
    assert capsys.readouterr().out.endswith("100.0% of 3. The corrected t finds 66.7%. MISSED\n")
