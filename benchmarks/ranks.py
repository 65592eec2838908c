"""Tables of known rank, and how often each rule for k finds it."""

from functools import partial

import numpy as np

import pcabench

LEAST_RATE = 0.9


def questionnaire(random):
    """Three to six traits with five items each, answered from 1 to 6."""
    rank = int(random.integers(3, 7))
    weights = random.uniform(0.55, 0.8, 5 * rank)
    traits = random.normal(size=(400, rank)).repeat(5, axis=1)
    answers = traits * weights + random.normal(size=traits.shape) * np.sqrt(1 - weights**2)
    return np.digitize(answers, [-1.3, -0.6, 0, 0.6, 1.3]) + 1.0, rank


def factors(random, shape, strengths, noise="normal"):
    """`strengths` are the components' deviations, in units of the largest that noise gives."""
    rows, columns = shape
    axes = np.linalg.qr(random.normal(size=(columns, max(len(strengths), 1))))[0][
        :, : len(strengths)
    ]
    deviations = np.array(strengths) * (1 + np.sqrt(columns / rows))
    errors = (
        random.standard_t(4, shape) / np.sqrt(2) if noise == "heavy" else random.normal(size=shape)
    )
    errors *= random.uniform(0.7, 1.3, columns) if noise == "uneven" else 1
    return random.normal(size=(rows, len(strengths))) * deviations @ axes.T + errors, len(strengths)


TALL, WIDE, USUAL = (300, 30), (60, 200), [4, 3.5, 3, 2.5]
KINDS = {"questionnaire": (questionnaire, "column")} | {
    f"{name}, {form}": (partial(factors, shape=shape, strengths=strengths, noise=noise), scaling)
    for name, strengths, noise, scaling in [
        ("pure noise", [], "normal", "column"),
        ("one huge above weak ones", [30, 2.5, 2.2, 2], "normal", "none"),
        ("uneven noise", USUAL, "uneven", "column"),
        ("heavy-tailed noise", USUAL, "heavy", "column"),
    ]
    for form, shape in (("tall", TALL), ("wide", WIDE))
}


def hits(seed, kind):
    make, scaling = KINDS[kind]
    table, rank = make(np.random.default_rng(seed))
    rules = pcabench.run(table, classify=False, scaling=scaling, seed=seed, jobs=1).rules
    return {row.criterion: row.k == rank for row in rules.fillna({"k": -1}).itertuples()}


def report_ranks(pool, sets):
    runs = {kind: list(pool.map(partial(hits, kind=kind), range(sets))) for kind in KINDS}
    runs["all"] = [run for each in runs.values() for run in each]
    rules = list(runs["all"][0])
    print(f"| Table | {' | '.join(rules)} |")
    for kind, own in runs.items():
        rates = {rule: np.mean([run[rule] for run in own]) for rule in rules}
        print(f"| {kind} | {' | '.join(f'{rate:.0%}' for rate in rates.values())} |", flush=True)
    if not (met := rates["held-out"] >= LEAST_RATE):
        print("held-out MISSED")
    return met
