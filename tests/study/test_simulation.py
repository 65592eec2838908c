"""A short, seeded slice of `make simulate`, so that a broken interval or correction fails here."""

import numpy as np
import pytest
from scenarios import SCENARIOS
from simulation import SCORERS

import pcabench

SETS, NEW_ROWS = 60, 2400


@pytest.mark.parametrize(
    ("name", "most_bias", "most_width"),
    [("noise", 0.02, 0.4), ("signal", 0.02, 0.21), ("skewed", 0.03, 0.6)],
)
def test_the_interval_covers_the_score_on_new_rows(name, most_bias, most_width):
    scenario, found = SCENARIOS[name], []
    options = scenario.options | {"scaling": "column", "repeats": 1, "baselines": False}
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
