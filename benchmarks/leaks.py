"""How often a planted leak is mended, and how often a clean table is touched."""

from functools import partial

import numpy as np
import pandas as pd

from pcabench.checks.options import for_reading
from pcabench.checks.plan import check
from pcabench.messages import InputError
from pcabench.schema.loading import read_tables
from pcabench.settings.data import Supplied
from pcabench.settings.experiment import Experiment

LEAST_MENDED, MOST_TOUCHED = 0.95, 0.02


def plain(random, rows=None):
    """Correlated columns of any size, with classes or a number that follows them."""
    rows, columns = rows or random.integers(60, 600), random.integers(4, 25)
    factors = random.normal(size=(rows, 3))
    cells = factors @ random.normal(size=(3, columns)) + random.normal(size=(rows, columns))
    table = pd.DataFrame(cells * random.uniform(1, 30, columns)).add_prefix("m").round(2)
    signal, classes = factors[:, 0] + random.normal(size=rows), random.choice([0, 2, 3])
    return table.assign(y=pd.qcut(signal, classes, [*"abc"][:classes]) if classes else signal)


def repeated(random, blur, subjects=None):
    """Each subject 2 to 5 times, in any order, with noise of `blur` standard deviations."""
    table = plain(random, subjects or random.integers(25, 80))
    table = table.loc[table.index.repeat(random.integers(2, 6, len(table)))]
    numbers = table.columns[:-1]
    table[numbers] += random.normal(0, blur, table[numbers].shape) * table[numbers].std().values
    return table.sample(frac=1, random_state=random)


def with_id(random):
    table = repeated(random, 0.7)
    table["patient"], strays = table.index.map("P{}".format), random.random(len(table)) < 0.1
    table.loc[strays, "y"] = random.permutation(table["y"][strays])
    return table


def in_the_name(random):
    table = repeated(random, 0.7)
    visits = table.groupby(level=0).cumcount()
    return table.assign(file=[f"rec_S{at:02}_{visit}" for at, visit in visits.items()])


def dated(random, table):
    days = pd.date_range("2020-01-01", periods=len(table)).strftime("%Y-%m-%d")
    return table.assign(date=days).sample(frac=1, random_state=random)


def walks(random):
    steps = random.normal(size=(random.integers(100, 500), random.integers(4, 12)))
    table = pd.DataFrame(steps.cumsum(axis=0)).add_prefix("m")
    return dated(random, table.rename(columns={"m0": "y"}))


def copied_target(random):
    table = plain(random)
    is_number = table["y"].dtype == float
    return table.assign(outcome=32 + 1.8 * table["y"] if is_number else table["y"].cat.codes)


def coded(random):
    table = plain(random)
    table.loc[random.choice(len(table), 6), "m1"] = random.choice([-9999, 9999, 99_999])
    return table


def rare(random):
    table = plain(random, 400)
    return table.assign(y=np.where(table["m0"].rank() > random.integers(365, 390), "ill", "well"))


def mixed(random):
    """Categories of few and of many levels, a strong column, row names, and missing cells."""
    table = plain(random)
    order = table["y"].rank(method="first") / len(table)
    table = table.assign(
        strong=order + random.normal(0, 0.03, len(table)),
        make=[f"make {chr(97 + int(x))}" for x in (10 * order + random.uniform(0, 12, len(table)))],
        size=random.choice(["small", "large"], len(table)),
        name=[f"S{at}" for at in range(len(table))],
    )
    return table.assign(m0=table["m0"].mask(random.random(len(table)) < 0.1))


def coarse(random):
    """A few ratings, so that many rows are equal by chance."""
    table = plain(random)
    return (
        table.iloc[:, :5]
        .drop(columns="y", errors="ignore")
        .rank(pct=True)
        .mul(4)
        .round()
        .assign(y=table["y"])
    )


def counts(random):
    table = plain(random)
    numbers = table.columns[:-1]
    table[numbers] = random.poisson(np.exp(table[numbers] / table[numbers].std()))
    return table


LEAKS = {
    "An id that repeats, with changes of class": (with_id, "group"),
    "A subject inside the row's name": (in_the_name, "group"),
    "Copied rows": (partial(repeated, blur=0), "group"),
    "Near copies": (partial(repeated, blur=0.02), "group"),
    "Drift along a date, in a shuffled file": (walks, "time"),
    "A copy of the target": (copied_target, "ignore"),
    "A code for missing cells": (coded, "na"),
    "A rare class": (rare, "class_weight"),
}
CLEAN = {
    "Numbers": plain,
    "Sorted by the target": lambda random: plain(random).sort_values("y"),
    "Dates without drift": lambda random: dated(random, plain(random)),
    "Categories, names and a strong column": mixed,
    "Ratings": coarse,
    "Counts": counts,
}


def mends(seed, name):
    """The settings that the check of one table changes."""
    table = (CLEAN.get(name) or LEAKS[name][0])(np.random.default_rng(seed))
    given, experiment = Supplied(table.reset_index(drop=True)), Experiment(target="y")
    experiment = for_reading(experiment, {})
    try:
        settings = check(read_tables(experiment, given), experiment, given).space.settings
    except InputError:
        return {"stopped"}
    return {key for _, key in LEAKS.values() if getattr(settings, key)}


def report_leaks(pool, sets):
    passed = True
    print("| Table | Mended, or if clean touched |")
    for name in [*LEAKS, *CLEAN]:
        found = list(pool.map(partial(mends, name=name), range(sets)))
        if name in LEAKS:
            met = (rate := np.mean([each == {LEAKS[name][1]} for each in found])) >= LEAST_MENDED
        else:
            met = (rate := np.mean(list(map(bool, found)))) < MOST_TOUCHED
        print(f"| {name} | {rate:.1%} |" + " MISSED" * (not met), flush=True)
        passed &= met
    return passed
