"""Checks the verdict's statistics where the truth is known. Run it with `make simulate`."""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np

import pcabench

COLUMNS = 10
NEW_ROWS = 20_000


def noise(random, rows):
    """Two equal classes that nothing predicts, so every scaling is truly at 50%."""
    return random.normal(5, 1, (rows, COLUMNS)), np.arange(rows) % 2


def signal(random, rows):
    """Three classes in three hidden factors. All columns have the same variance and mean."""
    labels = np.arange(rows) % 3
    factors = random.normal(size=(rows, 3)) + 1.8 * (np.eye(3)[labels] - 1 / 3)
    return 5 + factors[:, np.arange(COLUMNS) % 3] + random.normal(size=(rows, COLUMNS)), labels


def one_run(seed, source, rows, test_rows, **options):
    random = np.random.default_rng(seed)
    X, y = source(random, rows)
    if test_rows:
        options["test"] = source(random, test_rows)
    result = pcabench.run(X, y, seed=seed, jobs=1, **options)
    truth = result.pipeline().fit(X, y).score(*source(random, NEW_ROWS))
    low, high = result.choice.interval
    compared = result.comparisons.query("a_scaling != b_scaling")
    return {
        "best": result.best.accuracy,
        "corrected": result.choice.corrected_accuracy,
        "truth": truth,
        "covered": low <= truth <= high,
        "called": compared["verdict"].isin(["better", "worse"]).any(),
    }


# In each scenario the scalings that it compares are truly equal.
SCENARIOS = {
    "noise, 60 rows": (noise, 60, 0, {}),
    "noise, C = 1, 10, 100": (noise, 60, 0, {"C": [1, 10, 100], "sweep": "1-5"}),
    "noise, test file": (noise, 100, 200, {}),
    "signal, 150 rows": (signal, 150, 0, {"scaling": "none,column"}),
    "signal, test file": (signal, 150, 300, {"scaling": "none,column"}),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sets", type=int, default=200, help="data sets for each scenario")
    seeds = range(parser.parse_args().sets)
    print(f"{'scenario':<24}top score  corrected   truth  covered  one scaling called better")
    passed = True
    with ProcessPoolExecutor() as pool:
        for name, (source, rows, test_rows, options) in SCENARIOS.items():
            trial = partial(one_run, source=source, rows=rows, test_rows=test_rows, **options)
            runs = list(pool.map(trial, seeds))
            mean = {key: np.mean([run[key] for run in runs]) for key in runs[0]}
            unbiased = source is not noise or abs(mean["corrected"] - 0.5) <= 0.02
            met = unbiased and mean["covered"] >= 0.9 and mean["called"] <= 0.07
            passed &= met
            print(
                f"{name:<24}{mean['best']:>9.3f}{mean['corrected']:>11.3f}{mean['truth']:>8.3f}"
                f"{mean['covered']:>9.1%}{mean['called']:>9.1%}  {'ok' if met else 'MISSED'}",
                flush=True,
            )
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
