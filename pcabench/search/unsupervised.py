"""The two scores that need no target: hidden cells, and the recall of neighbours."""

from collections.abc import Sequence

import numpy as np

from pcabench.arrays import EPSILON, Floats, Ints, Matrix, dense, is_sparse, row_blocks
from pcabench.pca.decomposition import Decomposition
from pcabench.pca.neighbours import nearest_rows
from pcabench.threads import Pool

# A block stays in the processor's cache through every k.
_CELLS_PER_BLOCK = 2**16
_LEAST_NOISE = 1e-8


def hidden_cell_losses(pca: Decomposition, scaled: Matrix, ks: Sequence[int]) -> Floats:
    """ks x rows: the mean squared error of predicting each cell from the rest of its row.

    It is the conditional mean under probabilistic PCA (Tipping and Bishop 1999). `ks` ascend.
    """
    columns, values, remainder = pca.varying_columns, pca.eigenvalues, pca.remainder or 0
    # p - 1 components and the noise describe the covariance in full, and the last adds nothing.
    counts = np.minimum(ks, columns - 1)
    vectors, kept = pca.components[: counts[-1]].compress(pca.varying, axis=1), values[: counts[-1]]
    noises = np.array([(values[k:].sum() + remainder) / (columns - k) for k in counts])
    # Where columns follow from others, a trace of noise keeps the prediction defined.
    noises = np.maximum(noises, _LEAST_NOISE * values[-1])
    weights = (1 - noises[:, None] / kept) * (np.arange(len(kept)) < counts[:, None])
    gains = 1 / np.square(np.maximum(1 - weights @ np.square(vectors), EPSILON)) / columns
    losses = np.empty((len(ks), scaled.shape[0]))
    for rows, block in row_blocks(scaled, max(32, _CELLS_PER_BLOCK // columns)):
        centred = (dense(block) - pca.mean).compress(pca.varying, axis=1)
        coordinates, errors = centred @ vectors.T, np.empty_like(centred)
        for at, k in enumerate(counts):
            np.dot(coordinates[:, :k] * weights[at, :k], vectors[:k], out=errors)
            errors -= centred
            losses[at, rows] = np.square(errors, out=errors) @ gains[at]
    return losses


def missed_neighbours(
    pca: Decomposition, train: Matrix, queries: Matrix, ks: Sequence[int], count: int, pool: Pool
) -> Floats:
    """ks x queries: the share of each one's nearest rows that the first k coordinates lose."""

    def search(points: Floats, some: Floats, widths: Sequence[int]) -> Ints:
        return np.hstack([each for _, each in nearest_rows(points, some, widths, count, pool.map)])

    points = pool.submit(pca.project, train, ks[-1])
    if is_sparse(train):
        from sklearn.neighbors import NearestNeighbors

        index = NearestNeighbors(n_neighbors=count).fit(train)
        true = np.vstack([index.kneighbors(some)[1] for _, some in row_blocks(queries, 100)])
    else:
        [true] = search(train, queries, [train.shape[1]])
    found = search(points.result(), pca.project(queries, ks[-1]), ks)
    is_kept = (found[..., None] == true[:, None]).any(axis=-1)
    return np.asarray(1 - is_kept.mean(axis=-1))
