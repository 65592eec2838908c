"""Missing cells, by regression on the rest of their row. pipeline.py gets a copy of this source."""

from collections.abc import Iterator

import numpy as np

from pcabench.arrays import Bools, Floats, Ints

_MOST_ROUNDS = 30
_ROWS_FOR_ROUNDS = 2000
_CELLS_PER_BATCH = 2**20


def normal_fit(rows: Floats) -> tuple[Floats, Floats]:
    """The mean and the covariance of rows with missing cells, by EM (Dempster et al. 1977)."""
    known = (~np.isnan(rows)).sum(axis=0).clip(1)
    mean = np.nansum(rows, axis=0) / known
    covariance = np.diag(np.nansum(np.square(rows - mean), axis=0) / known)
    some = rows[:: 1 + len(rows) // _ROWS_FOR_ROUNDS]
    for _ in range(_MOST_ROUNDS if np.isnan(some).any() else 0):
        before, (mean, covariance) = covariance, _em_round(some, mean, covariance)
        sizes = np.sqrt(np.outer(before.diagonal(), before.diagonal()))
        if np.all(np.abs(covariance - before) <= 2e-3 * sizes):
            break
    return _em_round(rows, mean, covariance)


def _em_round(rows: Floats, mean: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    filled, unexplained = conditional_means(rows, mean, covariance)
    centred = filled - filled.mean(axis=0)
    return filled.mean(axis=0), (centred.T @ centred + unexplained) / (len(rows) - 1)


def conditional_means(rows: Floats, mean: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    """The rows with each missing cell at its expectation, and the scatter that this leaves out."""
    spreads, missing = np.sqrt(covariance.diagonal()), np.isnan(rows)
    units = np.where(spreads > 0, spreads, 1)
    # A little ridge keeps columns that follow from others invertible.
    precision = np.linalg.inv(covariance / np.outer(units, units) + 1e-3 * np.eye(len(mean)))
    filled, unexplained = np.where(missing, mean, rows), np.zeros(covariance.size)
    for own, columns in _patterns(missing):
        pulls = np.take_along_axis((filled[own] - mean) / units @ precision, columns, axis=1)
        blocks = np.linalg.inv(precision[columns[:, :, None], columns[:, None]])
        filled[own[:, None], columns] -= spreads[columns] * (blocks @ pulls[..., None])[..., 0]
        places = columns[:, :, None] * len(mean) + columns[:, None]
        unexplained += np.bincount(places.ravel(), blocks.ravel(), covariance.size)
    return filled, unexplained.reshape(covariance.shape) * np.outer(spreads, spreads)


def _patterns(missing: Bools) -> Iterator[tuple[Ints, Ints]]:
    """Batches of rows that lack equally many cells, with the columns of those."""
    counts = missing.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        rows = np.flatnonzero(counts == count)
        for own in np.array_split(rows, 1 + len(rows) * count**2 // _CELLS_PER_BATCH):
            yield own, np.nonzero(missing[own])[1].reshape(len(own), count)


def with_covariance(filled: Floats, covariance: Floats) -> Floats:
    """The nearest rows that have just this covariance. Filled cells alone would vary too little."""
    mean, units = filled.mean(axis=0), np.sqrt(covariance.diagonal())
    values, vectors = np.linalg.eigh(covariance / np.outer(*[np.where(units > 0, units, 1)] * 2))
    root = (vectors * np.sqrt(values.clip(0))).T[values > 1e-12 * values[-1]]
    left, _, right = np.linalg.svd((filled - mean) / np.where(units > 0, units, 1) @ root.T, False)
    return np.asarray(mean + np.sqrt(len(filled) - 1) * left @ right @ root * units)
