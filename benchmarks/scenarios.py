"""Tables whose truth is known. Each source returns a small table, and many new rows."""

from dataclasses import dataclass, field
from functools import cache, partial

import harness
import numpy as np
import pandas as pd

COLUMNS = 10
NEW_ROWS = 10_000


@dataclass(frozen=True)
class Draw:
    X: np.ndarray
    y: np.ndarray
    new_X: np.ndarray
    new_y: np.ndarray
    options: dict = field(default_factory=dict)


@dataclass(frozen=True)
class Scenario:
    source: object
    options: dict = field(default_factory=dict)
    is_noise: bool = False
    is_real: bool = False
    drifts: bool = False
    """The truth is the score on one more block, and the new rows are unlike the old."""
    cost: int = 1
    """A scenario with forests draws this many times fewer tables."""


def noise(random, rows):
    """Two equal classes that nothing predicts, so every candidate is truly at 50%."""
    return random.normal(5, 1, (rows, COLUMNS)), np.arange(rows) % 2


def signal(random, rows):
    """Three classes in three hidden factors. All columns have the same variance and mean."""
    labels = np.arange(rows) % 3
    factors = random.normal(size=(rows, 3)) + 1.8 * (np.eye(3)[labels] - 1 / 3)
    return 5 + factors[:, np.arange(COLUMNS) % 3] + random.normal(size=(rows, COLUMNS)), labels


def numeric_noise(random, rows):
    return random.normal(5, 1, (rows, COLUMNS)), random.normal(size=rows)


def skewed(random, rows):
    """A log-normal target, as prices and doses are."""
    factors = random.normal(size=(rows, 3))
    table = 5 + factors[:, np.arange(COLUMNS) % 3] + random.normal(0, 0.5, (rows, COLUMNS))
    return table, np.exp(factors @ [0.4, 0.3, 0.1] + random.normal(0, 0.3, rows))


def mixed(random, rows):
    """Two classes in three numbers with gaps, and in two categories."""
    labels = np.arange(rows) % 2
    table = pd.DataFrame(random.normal(5, 1, (rows, 3)) + 0.6 * labels[:, None], columns=[*"abc"])
    table = table.mask(random.random(table.shape) < 0.1)
    for name in ("colour", "shape"):
        levels = np.digitize(random.normal(size=rows) + labels, [-0.5, 0.5, 1.5])
        table[name] = np.array([*"wxyz"])[levels]
    return table, labels


def rare(random, rows):
    """One row in twelve has the second class, which stands apart in two of three hidden factors."""
    labels = (np.arange(rows) % 12 == 0).astype(int)
    factors = random.normal(size=(rows, 3)) + np.outer(labels, [1.5, 1, 0])
    return 5 + factors[:, np.arange(COLUMNS) % 3] + random.normal(size=(rows, COLUMNS)), labels


def made_up(make, rows, random, test_rows=0):
    options = {"test": make(random, test_rows)} if test_rows else {}
    return Draw(*make(random, rows), *make(random, NEW_ROWS), options)


def drifting(random, rows=600):
    """Spells of two classes, on a baseline that wanders. The new rows are the next block."""
    total = rows + rows // 6
    labels = np.cumsum(random.random(total) < 0.15) % 2
    walk = 0.06 * random.normal(size=(total, COLUMNS)).cumsum(axis=0)
    table = 5 + walk + random.normal(size=walk.shape) + 0.8 * labels[:, None]
    return Draw(table[:rows], labels[:rows], table[rows:], labels[rows:], {"time": "row"})


@cache
def images(name):
    if name == "fashion":
        return harness.fashion("train")
    table = np.vstack([np.loadtxt(path, delimiter=",") for path in harness.DIGITS])
    return table[:, :64], table[:, 64].astype(int)


def sampled(name, rows, random, shares=None):
    X, y = images(name)
    weights = np.ones(len(y)) if shares is None else np.array(shares)[y]
    taken = random.choice(len(y), rows, replace=False, p=weights / weights.sum())
    rest = random.permutation(np.setdiff1d(np.flatnonzero(weights), taken))[:NEW_ROWS]
    return Draw(X[taken] * 1.0, y[taken], X[rest] * 1.0, y[rest])


def replicated(source, blur, random):
    """Each row is measured 1 to 4 times with noise, and its copies are a group."""
    draw = source(random)
    groups = np.arange(len(draw.y)).repeat(random.integers(1, 5, len(draw.y)))
    X, new_X = (each + random.normal(0, blur, each.shape) for each in (draw.X[groups], draw.new_X))
    return Draw(X, draw.y[groups], new_X, draw.new_y, {"group": groups})


def spectra(columns, rows, **more):
    return partial(made_up, partial(harness.spectra, columns=columns), rows, **more)


TWO = {"scaling": "none,column"}
# Half of the default sweep, so that the whole simulation takes about half an hour.
COARSE = {"sweep": "2-16:2,20-32:4,48"}
AUTO, DEFAULT = {"auto": True, "repeats": 1}, {"preset": "default"}
AUC = TWO | {"metric": "auc", "sweep": "1-6"}
NUMBERS = {"task": "regress"}
UNEVEN = [0, 8, 0, 4, 0, 0, 0, 0, 2, 1]
SCENARIOS = {
    "noise": Scenario(partial(made_up, noise, 60), is_noise=True),
    "noise-C": Scenario(partial(made_up, noise, 60), {"C": "1,10,100", "sweep": "1-5"}, True),
    "noise-test": Scenario(partial(made_up, noise, 100, test_rows=200), is_noise=True),
    "signal": Scenario(partial(made_up, signal, 150), TWO),
    "signal-test": Scenario(partial(made_up, signal, 150, test_rows=300), TWO),
    "signal-loo": Scenario(partial(made_up, signal, 60), TWO | {"folds": "loo", "sweep": "1-6"}),
    "rare-auc": Scenario(partial(made_up, rare, 360), AUC | {"as_is": True}),
    "rare-weighted": Scenario(partial(made_up, rare, 360), AUC | {"class_weight": "balanced"}),
    "noise-auc": Scenario(partial(made_up, noise, 60), {"metric": "auc"}, True),
    "mixed": Scenario(partial(made_up, mixed, 150)),
    "default-noise": Scenario(partial(made_up, noise, 60), DEFAULT, True, cost=2),
    "default-mixed": Scenario(partial(made_up, mixed, 150), DEFAULT, cost=2),
    "default-signal": Scenario(partial(made_up, signal, 600), DEFAULT, cost=2),
    "default-skewed": Scenario(partial(made_up, skewed, 150), DEFAULT | NUMBERS, cost=2),
    "auto-noise": Scenario(partial(made_up, noise, 60), AUTO | {"sweep": "1-4,10"}, True, cost=2),
    "auto-mixed": Scenario(partial(made_up, mixed, 150), AUTO | {"sweep": "1-4,6,9"}, cost=2),
    "drift": Scenario(drifting, {"scaling": "column", "sweep": "1-3,6,10"}, drifts=True),
    "number-noise": Scenario(partial(made_up, numeric_noise, 60), NUMBERS),
    "spectra": Scenario(spectra(400, 60), NUMBERS | {"scaling": "none,snv"}),
    "spectra-loo": Scenario(spectra(40, 50), NUMBERS | TWO | {"folds": "loo"}),
    "spectra-test": Scenario(spectra(40, 60, test_rows=40), NUMBERS),
    "spectra-rivals": Scenario(spectra(40, 60, test_rows=40), NUMBERS | {"baselines": True}),
    "spectra-groups": Scenario(partial(replicated, spectra(40, 40), 0.01), NUMBERS),
    "skewed": Scenario(partial(made_up, skewed, 150), NUMBERS),
    "skewed-mae": Scenario(partial(made_up, skewed, 150), NUMBERS | {"metric": "mae"}),
    "digits-100": Scenario(partial(sampled, "digits", 100), is_real=True),
    "digits-1000": Scenario(partial(sampled, "digits", 1000), COARSE, is_real=True),
    "digits-uneven": Scenario(
        partial(sampled, "digits", 200, shares=UNEVEN),
        COARSE | {"metric": "balanced"},
        is_real=True,
    ),
    "digits-groups": Scenario(
        partial(replicated, partial(sampled, "digits", 100), 1), COARSE, is_real=True
    ),
    "fashion-200": Scenario(partial(sampled, "fashion", 200), COARSE | TWO, is_real=True),
}
