"""The two scores that need no target: hidden cells, and the recall of neighbours."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from pcabench.arrays import EPSILON, Floats, Ints, row_blocks
from pcabench.pca.decomposition import Decomposition
from pcabench.pca.neighbours import nearest_rows
from pcabench.search.held_out import WILD_LOSS, HeldOut
from pcabench.search.metrics import ROW_LOSS
from pcabench.search.resampling import Split
from pcabench.search.results import Candidate, CVResults, Scoring
from pcabench.threads import Pool

# A block stays in the processor's cache through every k.
_CELLS_PER_BLOCK = 2**16


def hidden_cell_losses(pca: Decomposition, scaled: Floats, ks: Sequence[int]) -> Floats:
    """ks x rows: the mean squared error of predicting each cell from the rest of its row.

    It is the conditional mean under probabilistic PCA (Tipping and Bishop 1999). `ks` ascend.
    """
    columns, values = pca.varying_columns, pca.eigenvalues
    # p - 1 components and the noise describe the covariance in full, and the last adds nothing.
    counts = [min(k, columns - 1) for k in ks]
    vectors = pca.components[: counts[-1], pca.varying]
    noises = [max(values[k:].sum() / (columns - k), 1e4 * EPSILON * values[-1]) for k in counts]
    losses = np.empty((len(ks), len(scaled)))
    squares, outside, shrunk, gains = np.square(vectors), np.ones(columns), np.zeros(columns), []
    steps = list(zip([0, *counts], counts, noises, strict=False))
    for start, k, noise in steps:
        outside = outside - squares[start:k].sum(axis=0)
        shrunk = shrunk + (1 / values[start:k]) @ squares[start:k]
        # What lies outside the components is only rounding once they hold a whole column.
        gains.append(1 / (np.maximum(outside, EPSILON) + noise * shrunk))
    for rows, block in row_blocks(scaled, max(32, _CELLS_PER_BLOCK // columns)):
        left = (block - pca.mean)[:, pca.varying]
        coordinates, weighted = left @ vectors.T, np.zeros_like(left)
        for at, (start, k, noise) in enumerate(steps):
            left -= coordinates[:, start:k] @ vectors[start:k]
            weighted += coordinates[:, start:k] / values[start:k] @ vectors[start:k]
            errors = weighted * noise
            errors += left
            errors *= gains[at]
            losses[at, rows] = np.vecdot(errors, errors) / columns
    return losses


def missed_neighbours(
    pca: Decomposition, train: Floats, queries: Floats, ks: Sequence[int], count: int, pool: Pool
) -> Floats:
    """ks x queries: the share of each one's nearest rows that the first k coordinates lose."""

    def search(points: Floats, some: Floats, widths: Sequence[int]) -> Ints:
        return np.hstack([found for _, found in nearest_rows(points, some, widths, count)])

    true = pool.submit(search, train, queries, [train.shape[1]])
    points, placed = pca.project(train, ks[-1]), pca.project(queries, ks[-1])
    halves = [half for half in np.array_split(placed, 2) if len(half)]
    found = np.hstack(list(pool.map(lambda half: search(points, half, ks), halves)))
    is_kept = (found[..., None] == true.result()[0][:, None]).any(axis=-1)
    return np.asarray(1 - is_kept.mean(axis=-1))


def table_of_losses(
    scaling: str,
    ks: Sequence[int],
    parts: Iterator[Floats],
    splits: list[Split],
    groups: Ints | None,
) -> CVResults:
    """A row for each k. `parts` has each split's losses, which stand for the predictions."""
    losses = np.nan_to_num(np.hstack(list(parts)), nan=WILD_LOSS).clip(max=WILD_LOSS)
    no_target = np.zeros(1 + max(split.test.max() for split in splits))
    held_out = HeldOut.of(splits, no_target, groups, ROW_LOSS)
    candidates = [
        Candidate(scaling, k, "", {}, False, float(own.mean()), held_out.clustered_error(own))
        for k, own in zip(ks, losses, strict=True)
    ]
    scored = [replace(each, predictions=own) for each, own in zip(candidates, losses, strict=True)]
    scoring = Scoring("cross-validation", len(splits), len(held_out.first_repeat), "", 0.0)
    return CVResults(scored, held_out, scoring)


def fewest_level_with_the_best(cv: CVResults) -> int:
    """The first k whose mean loss is within one paired standard error of the lowest."""
    best = cv.top()
    errors = [cv.held_out.clustered_error(each.predictions - best.predictions) for each in cv]
    is_level = cv.column("score") <= best.score * (1 + 1e-9) + np.array(errors)
    return int(cv.column("k")[is_level.argmax()])
