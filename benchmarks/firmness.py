"""Whether firm components are those of the population, and whether their intervals hold."""

from functools import partial

import numpy as np

import pcabench
from pcabench.pca.rotation import rotation_matrix

LEAST_CONGRUENT, LEAST_COVERED = 0.95, 0.9
# Rows, columns, the strength of each trait, and any rotation.
POPULATIONS = {
    "3 traits far apart, 300 x 12": (300, 12, [3.0, 0.8, 0.4], None),
    "2 traits far apart, 80 x 20": (80, 20, [2.0, 0.6], None),
    "3 traits close together, 100 x 12": (100, 12, [1.6, 1.0, 0.6], None),
    "2 of 3 nearly tied, 300 x 12": (300, 12, [1.6, 0.9, 0.85], None),
    "4 equal traits, varimax, 200 x 20": (200, 20, [0.9] * 4, "varimax"),
    "4 equal traits, oblimin, 200 x 20": (200, 20, [0.9] * 4, "oblimin"),
    "Wide, 40 x 200": (40, 200, [1.5, 0.8, 0.3], None),
    "Long, 5,000 x 100": (5000, 100, [0.6, 0.4, 0.39], None),
    "Noise, 100 x 10": (100, 10, [0, 0], None),
}


def one_sample(seed, name):
    """For each firm component: whether it is congruent, and how well its intervals hold."""
    rows, columns, strengths, rotation = POPULATIONS[name]
    k, random = len(strengths), np.random.default_rng(seed)
    weights = (np.eye(k) * strengths)[np.arange(columns) % k]
    covariance = weights @ weights.T + np.eye(columns)
    values, vectors = np.linalg.eigh(covariance / np.sqrt(np.outer(*[covariance.diagonal()] * 2)))
    truth, shares = (vectors * np.sqrt(values))[:, ::-1][:, :k], values[::-1][:k] / columns
    if rotation:
        matrix = rotation_matrix(truth, rotation)[0]
        truth, shares = truth @ matrix, shares @ np.linalg.inv(matrix).T ** 2
    X = random.normal(size=(rows, k)) @ weights.T + random.normal(size=(rows, columns))
    options = {"scaling": "column", "components": k, "rotate": rotation, "seed": seed, "jobs": 1}
    stored = pcabench.run(X, no_target=True, **options).to_dict()
    found, ours = stored["firmness"], stored["loadings"]["rotated" if rotation else "correlations"]
    congruences = (ours / np.linalg.norm(ours, axis=0)).T @ (truth / np.linalg.norm(truth, axis=0))
    outcomes = []
    for at in np.flatnonzero(found["firm"]):
        match = np.abs(congruences[at]).argmax()
        true = truth[:, match] * np.sign(congruences[at, match])
        (low, high), (least, most) = np.array(found["loadings"])[:, at].T, found["shares"][at]
        covered = np.mean((low <= true) & (true <= high)), least <= shares[match] <= most
        outcomes.append((abs(congruences[at, match]) >= 0.9, *covered))
    return outcomes


def report_firmness(pool, sets):
    """The limits hold over all populations: where eigenvalues tie, a firm one is firm by luck."""
    print("| Population | Firm, on average | Congruent | Loadings covered | Shares covered |")
    pooled, in_noise = [], []
    for name, (_, _, strengths, _) in POPULATIONS.items():
        found = [x for each in pool.map(partial(one_sample, name=name), range(sets)) for x in each]
        (pooled if any(strengths) else in_noise).extend(found)
        print(f"| {name} | {len(found) / sets:.2f} | {rates(found)} |", flush=True)
    congruent, *covered = np.mean(pooled, axis=0)
    met = congruent >= LEAST_CONGRUENT and min(covered) >= LEAST_COVERED and not in_noise
    print(f"| All | | {rates(pooled)} |" + " MISSED" * (not met))
    return met


def rates(found):
    return " | ".join(f"{rate:.1%}" for rate in np.mean(found, axis=0)) if found else "- | - | -"
